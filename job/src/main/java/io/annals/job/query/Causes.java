package io.annals.job.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.annals.core.Words;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Tag;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Key;
import io.annals.core.row.KeySelection;
import io.annals.core.timeline.Edit;
import io.annals.core.timeline.Version;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.StoredProperties;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What has happened since a tag that may have restated the versions of some keys. */
final class Causes {
    private static final int MAX_NAMED = 3;

    /** Something that has begun or ceased to count, and the time at which it does. */
    private record Cause(long time, String text) {}

    private final Map<Key, List<Cause>> byKey = new HashMap<>();
    private final List<Cause> ofAllKeys = new ArrayList<>();
    private final long through;
    private final boolean retracked;

    Causes(StoreSnapshot tables, ControlEntries now, Tag tag, long through, Set<Key> keys) {
        this.through = through;
        this.retracked = isRetracked(tables, tag);
        ControlEntries then = KnownAt.tag(tag, tables.tableSchema()).of(now);
        if (!keys.isEmpty()) {
            tables.scanJournal().forKeys(new KeySelection.Listed(keys)).readAll((key, entry) -> {
                if (entry instanceof ChangeEntry change && !change.kind().isExtracted()) {
                    boolean counted = tag.covers(change.origin()) && then.counts(change, key);
                    boolean lostColumns = counted
                            && !then.retractions()
                                    .of(change, key)
                                    .equals(now.retractions().of(change, key));
                    if (lostColumns || counted != now.counts(change, key)) {
                        String text = counted
                                ? "taken back: "
                                : tag.covers(change.origin())
                                        ? "no longer retracted: "
                                        : "late " + change.kind().label() + ": ";
                        byKey.computeIfAbsent(key, any -> new ArrayList<>())
                                .add(new Cause(
                                        change.time(), text + change.origin().placeInLoad()));
                    }
                }
            });
        }
        addDifferent(now, then, "");
        addDifferent(then, now, "taken back: ");
    }

    /** Whether the history is built otherwise than the tag was. */
    static boolean isRetracked(StoreSnapshot tables, Tag tag) {
        return !StoredProperties.tracking(tables.history().orElseThrow().properties())
                .continues(requireNonNull(tag.details().tracking()));
    }

    /** Names what falls into the version's period. A partial update may also flow in from before it, and a read be dated after it. */
    String of(Edit edit) {
        long start = edit.subject().start();
        long end = Math.min(
                through,
                Stream.of(edit.before(), edit.after())
                        .filter(Objects::nonNull)
                        .mapToLong(Version::end)
                        .max()
                        .orElseThrow());
        List<Cause> own = byKey.getOrDefault(edit.subject().key(), List.of());
        for (List<Cause> causes : List.of(own, ofAllKeys)) {
            List<String> within = causes.stream()
                    .filter(cause -> start <= cause.time && cause.time <= end)
                    .sorted(Comparator.comparingLong(Cause::time))
                    .map(Cause::text)
                    .distinct()
                    .toList();
            if (!within.isEmpty()) {
                return within.stream().limit(MAX_NAMED).collect(joining("; "))
                        + (within.size() > MAX_NAMED
                                ? "; and " + Words.number(within.size() - MAX_NAMED) + " more"
                                : "");
            }
        }
        Comparator<Cause> nearestBefore = Comparator.<Cause, Boolean>comparing(cause -> cause.time > start)
                .thenComparingDouble(cause -> Math.abs((double) cause.time - start));
        Optional<String> nearest = Stream.concat(own.stream(), ofAllKeys.stream())
                .min(nearestBefore)
                .map(Cause::text);
        return retracked
                ? "the tracking has changed"
                : nearest.orElse("the history differs from its journal; run 'annals verify'");
    }

    /** Adds the extracts, truncates and snapshots that count on one side and not on the other. */
    private void addDifferent(ControlEntries side, ControlEntries other, String prefix) {
        Set<Integer> extracts = other.extracts().stream().map(Load::number).collect(toSet());
        side.extracts().stream()
                .filter(extract -> !extracts.contains(extract.number()))
                .forEach(extract ->
                        ofAllKeys.add(new Cause(extract.time(), prefix + "extract: load " + extract.number())));
        Set<Origin> truncates = other.truncates().stream().map(Truncate::origin).collect(toSet());
        side.truncates().stream()
                .filter(truncate -> !truncates.contains(truncate.origin()))
                .forEach(each -> ofAllKeys.add(new Cause(
                        each.time(),
                        prefix
                                + (each.isAbsence() ? "unread by a snapshot: " : "truncate: ")
                                + each.origin().placeInLoad())));
    }
}
