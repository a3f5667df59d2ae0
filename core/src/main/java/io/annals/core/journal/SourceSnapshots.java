package io.annals.core.journal;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.annals.core.Words;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The source's snapshots that a journal has, and what they mean for the table under its setting {@code snapshots}. */
public final class SourceSnapshots {
    private static final String USE_AN_EXTRACT =
            "To end the keys that are gone, run 'annals load PIPELINE --database', or load a full extract. If the snapshot was filtered, set 'snapshots: partial'.";

    private static final Comparator<SnapshotBound> IN_TIME = Comparator.<SnapshotBound>comparingLong(
                    bound -> bound.details().time())
            .thenComparing(bound -> bound.details().position())
            .thenComparing(bound -> bound.origin().rank(), Arrays::compareUnsigned);

    private final ControlEntries control;
    private final List<SourceSnapshot> all = new ArrayList<>();

    /** The bounds are those that count. A snapshot whose records were sent twice is listed once. */
    SourceSnapshots(ControlEntries control, List<SnapshotBound> bounds, List<SnapshotSurvey> surveys) {
        this.control = control;
        Map<String, SnapshotSurvey> byId = new HashMap<>();
        surveys.forEach(survey -> byId.put(survey.details().snapshot(), survey));
        Map<List<?>, List<SnapshotBound>> byPosition = bounds.stream()
                .sorted(IN_TIME)
                .collect(groupingBy(bound ->
                        Arrays.asList(bound.details().source(), bound.details().position())));
        Set<String> listed = new HashSet<>();
        for (List<SnapshotBound> shared : byPosition.values()) {
            for (SnapshotBound bound : shared) {
                SnapshotBound other = shared.stream()
                        .filter(each -> areEnds(bound, each) || areEnds(each, bound))
                        .findFirst()
                        .orElse(null);
                SnapshotBound first = bound.details().last() ? null : bound;
                SnapshotBound last = bound.details().last() ? bound : other;
                String id = new SourceSnapshot(first, last, null).id();
                if ((first != null || other == null) && listed.add(id)) {
                    all.add(new SourceSnapshot(first, last, byId.get(id)));
                }
            }
        }
        all.sort(Comparator.comparing(SourceSnapshot::earliest, IN_TIME));
    }

    /** In the order of their times. */
    public List<SourceSnapshot> all() {
        return all;
    }

    /** Those that end the keys which they have not read. */
    public List<SourceSnapshot> ending() {
        return control.tableSchema().tracking().hasCompleteSnapshots()
                ? all.stream().filter(SourceSnapshot::canEndKeys).toList()
                : List.of();
    }

    /** Those that need a survey. One that was cut short needs none once its table has had another. */
    public List<SourceSnapshot> unsurveyed() {
        return all.stream()
                .filter(snapshot -> snapshot.survey() == null && (snapshot.isWhole() || isLatest(snapshot)))
                .toList();
    }

    /** Those whose counts a replay is to find. */
    public List<SourceSnapshot> beingSurveyed() {
        return all.stream()
                .filter(snapshot ->
                        snapshot.survey() != null && snapshot.survey().details().counts() == null)
                .toList();
    }

    /** The positions of all snapshots that have had a survey, also of those whose bounds no longer count. */
    public Set<String> surveyedPositions() {
        return control.entries().stream()
                .flatMap(
                        entry -> entry instanceof SnapshotSurvey survey ? Stream.of(survey.position()) : Stream.empty())
                .collect(toSet());
    }

    /** Why the table cannot be complete beyond a snapshot, if it cannot. */
    public Optional<String> obstacle() {
        return unsurveyed().stream()
                .findFirst()
                .map(snapshot -> snapshot.describe() + " is unfinished.")
                .or(this::unreadKeys);
    }

    /** Says which snapshot has left keys current that may be gone, and what the user can do. An extract since then has settled that. */
    public Optional<String> unreadKeys() {
        long settled = control.lastWholeExtract().orElse(Long.MIN_VALUE);
        return all.stream()
                .filter(snapshot -> snapshot.time() > settled && isLatest(snapshot))
                .flatMap(snapshot -> unreadKeys(snapshot).stream())
                .findFirst();
    }

    private Optional<String> unreadKeys(SourceSnapshot snapshot) {
        SnapshotSurvey survey = snapshot.survey();
        Boolean complete = control.tableSchema().tracking().completeSnapshots();
        if (survey == null || Boolean.FALSE.equals(complete)) {
            return Optional.empty();
        }
        boolean ends = complete != null && snapshot.canEndKeys();
        long left = survey.counts().unsure() + (ends ? 0 : survey.counts().unread());
        String advice;
        if (!snapshot.isWhole()) {
            advice = "Annals has not seen both its first read and its last, so it ends no key. " + USE_AN_EXTRACT;
        } else if (survey.shrinks()) {
            advice = "It lacks over half of the keys, so it ends none, even with 'snapshots: complete'. "
                    + USE_AN_EXTRACT.replace("--database", "--database --allow-shrink");
        } else if (survey.mayLackReads()) {
            advice =
                    "Some rejects have no key and may be its reads, so it ends no key, even with 'snapshots: complete'. "
                            + USE_AN_EXTRACT;
        } else if (ends) {
            advice = "They may be in another of the tables that feed this history. " + USE_AN_EXTRACT;
        } else {
            advice =
                    "If it read the whole table, set 'snapshots: complete', which ends them. If it was filtered, set 'snapshots: partial'.";
        }
        return left == 0
                ? Optional.empty()
                : Optional.of(
                        snapshot.describe() + " has left " + Words.count(left, "current key") + " unread. " + advice);
    }

    private boolean isLatest(SourceSnapshot snapshot) {
        String source = snapshot.earliest().details().source();
        return all.stream()
                .noneMatch(other -> other.time() > snapshot.time()
                        && Objects.equals(other.earliest().details().source(), source));
    }

    private static boolean areEnds(SnapshotBound first, SnapshotBound last) {
        return !first.details().last()
                && last.details().last()
                && first.details().time() <= last.details().time();
    }
}
