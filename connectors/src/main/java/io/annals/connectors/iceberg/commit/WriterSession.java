package io.annals.connectors.iceberg.commit;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.iceberg.catalog.CommitStamp;
import io.annals.connectors.iceberg.catalog.HistoryTables;
import io.annals.connectors.iceberg.catalog.StoredProperties;
import io.annals.core.Json;
import io.annals.core.journal.Offsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.iceberg.Table;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Being a table's writer: the one way to become it, for commands and jobs alike.
 *
 * <p>It assumes that the caller has been {@linkplain Admission admitted} on the very tables that it passes. The session
 * begins only if no other has begun since those were opened, so of two that start together one gets a {@link
 * TakenOverException} and has changed nothing. The heartbeat is the caller's to stop.
 */
public final class WriterSession implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(WriterSession.class);

    private final HistoryTables tables;
    private final Fence fence;

    private WriterSession(HistoryTables tables, Fence fence) {
        this.tables = tables;
        this.fence = fence;
    }

    /** Raises the epoch of both tables, after which no earlier writer or state can commit. */
    public static WriterSession claim(HistoryTables seen, Heartbeat writer, TakeoverPolicy takeover) {
        long historyEpoch =
                seen.hasHistory() ? CommitStamp.of(seen.history().properties()).epoch() : 0;
        CommitStamp claim = CommitStamp.first(Math.max(seen.epoch(), historyEpoch) + 1);
        boolean historyRolledBack =
                seen.hasHistory() && StoredProperties.wasRolledBack(GuardedCommit.metadata(seen.history()));
        boolean retracked = seen.isRetracked();
        boolean earlierRules = seen.followsEarlierRules();
        announce(seen, writer, claim.epoch(), takeover, base -> {
            Map<String, String> properties = new HashMap<>(stamped(claim));
            boolean rolledBack = historyRolledBack || StoredProperties.wasRolledBack(base);
            if (StoredProperties.wasRolledBack(base)) {
                // What the lost commits had read must be read again. To read more would bring retracted changes back.
                long since = base.propertyAsLong(StoredProperties.TOPIC_REPLACED, 0);
                properties.put(
                        StoredProperties.OFFSETS, Json.write(seen.scanJournal().offsetsOfEntries(since)));
            }
            if (rolledBack || earlierRules) {
                // The claim hides a rollback by its own snapshots, and the earlier format by its stamp. So from here on
                // the history counts as behind.
                properties.put(StoredProperties.CONTENT, claim.epoch() + ".0");
            }
            // An earlier release, or a relocation, leaves no note of what it has done.
            boolean unknown = Beat.in(base.properties(), StoredProperties.WRITER)
                            .map(Beat::epoch)
                            .orElse(0L)
                    != CommitStamp.of(base.properties()).epoch();
            if (rolledBack || retracked || earlierRules || unknown) {
                properties.put(StoredProperties.REPLAY_BEFORE, Long.toString(claim.epoch()));
            }
            return properties;
        });
        LOG.info(
                "{}: claimed epoch {} as a {}{}",
                seen.name(),
                claim.epoch(),
                writer.role().name().toLowerCase(Locale.ROOT),
                takeover == TakeoverPolicy.REPLACE ? ", taking over" : "");
        if (!seen.hasHistory()) {
            seen.createHistory(claim.epoch());
        }
        return begin(seen.locator().open(), writer, claim.epoch(), tables -> stampHistory(tables, claim));
    }

    /** Goes on in the current epoch, for a job whose state the tables have not left behind. They must have today's format. */
    public static WriterSession resume(HistoryTables seen, Heartbeat writer) {
        long epoch = seen.epoch();
        // A command that has read that the job has yielded must find its claim outdated.
        writer.set(Beat.State.WRITING);
        announce(seen, writer, epoch, TakeoverPolicy.RESPECT, base -> {
            new Fence(seen.name(), epoch, null).check(base);
            return Map.of();
        });
        LOG.info("{}: going on in epoch {}", seen.name(), epoch);
        return begin(seen.locator().open(), writer, epoch, tables -> {});
    }

    /** The tables, which now follow the pipeline file. */
    public HistoryTables tables() {
        return tables;
    }

    public Fence fence() {
        return fence;
    }

    /** Records the ids of some topics, and where reading goes on. */
    public void recordTopics(Map<String, String> ids, Offsets offsets) {
        Map<String, String> all = StoredProperties.topicIds(tables.journal());
        Map<String, String> properties = new HashMap<>();
        ids.forEach((topic, id) -> {
            if (!requireNonNullElse(all.put(topic, id), id).equals(id)) {
                properties.put(StoredProperties.TOPIC_REPLACED, Long.toString(fence.epoch()));
            }
        });
        properties.put(StoredProperties.TOPICS, Json.write(all));
        properties.put(StoredProperties.OFFSETS, Json.write(offsets));
        set(properties);
    }

    /** Drops tables that hold nothing. No catalog can fence a drop, so a fenced mark first keeps other writers out. */
    public void dropIfEmpty() {
        tables.refresh();
        if (tables.isEmpty()) {
            set(Map.of(StoredProperties.DROPPING, Long.toString(System.currentTimeMillis())));
            tables.drop();
            BeatFiles files = new BeatFiles(tables.journal());
            files.delete(files.writer(fence.epoch()));
            LOG.info("{}: dropped again, since nothing has come into it", tables.name());
        }
    }

    @Override
    public void close() {
        tables.close();
    }

    private void set(Map<String, String> properties) {
        fence.edit(tables.journal(), () -> StoredProperties.edits(tables.journal(), properties));
    }

    /** Commits the writer's first beat to the journal, if the writer before is still the one that was seen. */
    private static void announce(
            HistoryTables seen, Heartbeat writer, long epoch, TakeoverPolicy takeover, GuardedCommit.Guard more) {
        Table journal = seen.journal();
        long seenEpoch = seen.epoch();
        String seenWriter = journal.properties().get(StoredProperties.WRITER);
        Set<Long> earlier = new HashSet<>(Set.of(seenEpoch));
        Optional<Long> lastJob =
                Beat.in(journal.properties(), StoredProperties.JOB).map(Beat::epoch);
        boolean replacesJob = writer.role() != Beat.Role.COMMAND || takeover == TakeoverPolicy.REPLACE;
        String beat = Json.write(Beat.now(writer.id(), writer.role(), Beat.State.WRITING, epoch));
        GuardedCommit.Guard unchanged = base -> {
            if (CommitStamp.of(base.properties()).epoch() != seenEpoch
                    || !Objects.equals(base.properties().get(StoredProperties.WRITER), seenWriter)
                    || Writers.isDropping(base.properties())) {
                throw new TakenOverException(seen.name());
            }
            Map<String, String> properties = new HashMap<>(more.check(base));
            properties.put(
                    StoredProperties.JOB_COMMITS,
                    JobCommits.of(base.properties()).json());
            properties.put(StoredProperties.WRITER, beat);
            if (replacesJob) {
                properties.put(StoredProperties.JOB, beat);
            }
            return properties;
        };
        GuardedCommit.retry(journal, () -> {
            if (!beat.equals(journal.properties().get(StoredProperties.WRITER))) {
                GuardedCommit.attempt(
                        journal, unchanged, guarded -> guarded.newAppend().commit());
            }
        });
        writer.start(seen, epoch, Beat.State.WRITING);
        lastJob.ifPresent(replacesJob ? earlier::add : earlier::remove);
        BeatFiles files = new BeatFiles(journal);
        earlier.stream().filter(old -> old != epoch).forEach(old -> files.delete(files.writer(old)));
    }

    private static Map<String, String> stamped(CommitStamp claim) {
        Map<String, String> properties = new HashMap<>(claim.properties());
        properties.put(StoredProperties.FORMAT, Integer.toString(StoredProperties.LATEST_FORMAT));
        return properties;
    }

    private static void stampHistory(HistoryTables tables, CommitStamp claim) {
        Table history = tables.history();
        GuardedCommit.retry(history, () -> {
            if (CommitStamp.of(history.properties()).epoch() != claim.epoch()) {
                GuardedCommit.Guard earlierEpoch = base -> {
                    if (CommitStamp.of(base.properties()).epoch() >= claim.epoch()) {
                        throw new TakenOverException(tables.name());
                    }
                    return stamped(claim);
                };
                GuardedCommit.attempt(
                        history, earlierEpoch, guarded -> guarded.newAppend().commit());
            }
        });
    }

    /** The tables have been opened anew, since the writer before may have changed them after they were seen. */
    private static WriterSession begin(
            HistoryTables tables, Heartbeat writer, long epoch, Consumer<HistoryTables> first) {
        try {
            first.accept(tables);
            Fence fence = new Fence(tables.name(), epoch, writer.role() == Beat.Role.COMMAND ? null : writer.id());
            fence.applyEdits(tables);
            fence.check(tables.journal());
            return new WriterSession(tables, fence);
        } catch (RuntimeException | Error e) {
            tables.close();
            throw e;
        }
    }
}
