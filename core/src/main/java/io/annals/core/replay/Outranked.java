package io.annals.core.replay;

import static java.util.Objects.requireNonNull;

import io.annals.core.Words;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.Origin;
import io.annals.core.row.Key;
import io.annals.core.timeline.Change;
import io.annals.core.timeline.Effect;
import io.annals.core.timeline.Timeline;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A load's records that have no effect, since a change with other values ranks higher at their instant. It keeps an example of each cause. */
public final class Outranked implements Serializable {
    /** What ranks higher. */
    public enum Cause {
        SEQUENCE("a change with a higher sequence or log position"),
        ARRIVAL("a change that came later"),
        EXTRACT("an extract"),
        TRUNCATE("a truncate"),
        OVERRIDE("an override"),
        CHANGE("a change");

        private final String description;

        Cause(String description) {
            this.description = description;
        }

        static Cause of(Change loser, Change winner) {
            if (winner.kind() == Change.Kind.OVERRIDE && loser.kind() != Change.Kind.OVERRIDE) {
                return OVERRIDE;
            } else if (winner.kind() == Change.Kind.EXTRACT || winner.kind() == Change.Kind.TRUNCATE) {
                return winner.kind() == Change.Kind.EXTRACT ? EXTRACT : TRUNCATE;
            }
            return !Arrays.equals(loser.sequence(), winner.sequence())
                    ? SEQUENCE
                    : loser.origin().length > 1 && loser.kind() == winner.kind() ? ARRIVAL : CHANGE;
        }
    }

    /** How many records, and the first of them with its key and the origin of what outranks it. */
    private record Group(long count, Origin first, Key key, byte[] winner) implements Serializable {
        Group and(Group more) {
            Group example = Arrays.compareUnsigned(first.rank(), more.first.rank()) <= 0 ? this : more;
            return new Group(count + more.count, example.first, example.key, example.winner);
        }
    }

    private final Map<Cause, Group> byCause = new EnumMap<>(Cause.class);

    /**
     * Counts a fresh change if it is outranked. Nothing that could still move it or meet it may be left to apply.
     *
     * @return the rank of the winner, if that has won only by coming later
     */
    byte @Nullable [] judge(Key key, Timeline timeline, Origin origin, long time, Change change) {
        if (!timeline.hasTie()) {
            return null;
        }
        long countsAt = timeline.countsAt(time, change);
        if (timeline.effectOf(countsAt, change) == Effect.OUTRANKED) {
            Change winner = requireNonNull(timeline.winnerAt(countsAt));
            Cause cause = Cause.of(change, winner);
            byCause.merge(cause, new Group(1, origin, key, winner.origin()), Group::and);
            return cause == Cause.ARRIVAL ? winner.origin() : null;
        }
        return null;
    }

    void add(Outranked more) {
        more.byCause.forEach((cause, group) -> byCause.merge(cause, group, Group::and));
    }

    public long count() {
        return byCause.values().stream().mapToLong(Group::count).sum();
    }

    /** A sentence for each cause. */
    public List<String> lines(ControlEntries control) {
        List<String> lines = new ArrayList<>();
        byCause.forEach((cause, group) -> {
            Optional<Origin> winner = Origin.ofRank(group.winner, control.loads());
            lines.add(Words.count(group.count, "record has", "records have") + " no effect, since " + cause.description
                    + (group.count == 1
                            ? " outranks it at the same time: "
                            : " outranks each at the same time, such as ")
                    + group.first.place() + " (" + control.tableSchema().describe(group.key) + ")"
                    + winner.map(origin -> ", by " + origin.placeInLoad()).orElse("") + ".");
        });
        return lines;
    }
}
