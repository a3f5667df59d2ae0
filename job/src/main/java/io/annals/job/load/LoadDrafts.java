package io.annals.job.load;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.files.FileDecoder;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.source.SourceTables;
import io.annals.core.Clock;
import io.annals.core.erasure.Erasures;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.FileId;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.SnapshotSurvey;
import io.annals.core.journal.SourceTable;
import io.annals.core.problem.UserException;
import io.annals.core.row.KeyCollector;
import io.annals.core.row.KeySelection;
import io.annals.core.row.Micros;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.job.action.Amendment;
import io.annals.job.batch.LoadInput;
import io.annals.job.pipeline.TableSpec;
import io.annals.store.journal.JournalScan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns the files that a command has decided to load into entries of the journal, and finds the keys that they bear on. */
final class LoadDrafts {

    /** What a scan of some files has found. */
    private record Contents(KeySelection keys, Map<Integer, List<SourceTable>> sources) {}

    private final TableSpec table;
    private final LoadPlan plan;
    private final Load.Dating dating;
    private final boolean allowShrink;

    /** By the files' digests. The files are scanned for the first draft, before any job has to pause. */
    private final Map<List<String>, Contents> contents = new HashMap<>();

    LoadDrafts(TableSpec table, LoadAction.Request request) {
        this.table = table;
        this.plan = request.plan();
        this.allowShrink = request.allowShrink();
        this.dating = new Load.Dating(table.options().times().zone().getId(), request.datedByPath());
    }

    /** The scope as the journal is to have it. One that shows an erased key is hidden. */
    Scope storedScope(Amendment.Journal journal) {
        Scope scope = plan.batches().get(0).kind() instanceof LoadKind.Extract extract
                ? Scope.parse(extract.scope())
                : Scope.WHOLE;
        if (scope.isWhole() || journal.journal() == null) {
            return scope;
        }
        Erasures erasures = journal.journal().erasures();
        Scope hidden = erasures.hide(scope);
        boolean isHidden = erasures.covers(scope.values())
                || journal.control().loads().stream().map(Load::scope).anyMatch(hidden::equals);
        return isHidden ? hidden : scope;
    }

    /** A load that is not yet counted. */
    Load load(
            Amendment.Journal journal,
            int number,
            long now,
            RepeatedLoads.Item item,
            Scope scope,
            List<Load.Unchanged> unchanged) {
        LoadKind kind = item.batch().kind();
        boolean isExtract = kind instanceof LoadKind.Extract;
        List<String> names = item.batch().names().stream()
                .map(name -> scope.isHidden() ? Origin.ERASED : table.options().storedPath(name))
                .toList();
        Load.Details details = new Load.Details(
                plan.isFromDatabase() ? Load.DATABASE : plan.content(),
                names,
                new FileDigests(table).ofSettings(kind),
                null,
                0,
                0,
                scope.hex(),
                isExtract && table.options().hasOwnTimes(),
                isExtract ? dating : null,
                item.readings(),
                unchanged,
                plan.unsettledFrom());
        long time = kind instanceof LoadKind.Extract extract ? extract.time() : Micros.NONE;
        return new Load(number, journal.epoch(), now, time, details);
    }

    /** Each extract is a load, and all files of changes together are one. */
    Amendment.Draft draft(
            Amendment.Journal journal, RepeatedLoads.Verdict verdict, Scope scope, OnBadRecord onBadRecord) {
        ControlEntries control = journal.control();
        List<Load> loads = new ArrayList<>();
        List<LoadInput.Part> parts = new ArrayList<>();
        long now = control.nextRecordingTime(Clock.SYSTEM);
        for (RepeatedLoads.Item item : joined(verdict.items())) {
            int number = control.loads().size() + loads.size() + 1;
            Load load = load(journal, number, now, item, scope, loads.isEmpty() ? verdict.unchanged() : List.of());
            loads.add(load);
            for (FileId file : load.files()) {
                SourceFile source = item.batch().files().get(file.file());
                parts.add(new LoadInput.Part(source, item.batch().kind(), load.origin(file.file())));
            }
        }
        List<ControlEntry> entries = new ArrayList<>(loads);
        parts.forEach(part -> entries.addAll(plan.controlEntries(part, control.tableSchema())));
        // A snapshot whose last read is still to be loaded is surveyed by that load, and one from Kafka by its job.
        control.with(entries).snapshots().unsurveyed().stream()
                .filter(snapshot -> snapshot.last() != null
                        && (entries.contains(snapshot.last()) || entries.contains(snapshot.first())))
                .toList()
                .forEach(snapshot -> entries.add(SnapshotSurvey.begin(snapshot, journal.epoch(), now, allowShrink)));
        KeySelection keys = parts.isEmpty()
                ? KeySelection.ALL
                : parts.get(0).kind() instanceof LoadKind.Extract extract
                        ? Scope.parse(extract.scope())
                        : scanForKeys(journal, loads.get(0), parts, entries);
        return new Amendment.Draft(
                entries, new LoadInput(table.options(), loads, parts, onBadRecord), keys, verdict.notes());
    }

    private static List<RepeatedLoads.Item> joined(List<RepeatedLoads.Item> items) {
        if (items.isEmpty() || items.get(0).batch().kind() instanceof LoadKind.Extract) {
            return items;
        }
        List<SourceFile> files =
                items.stream().flatMap(item -> item.batch().files().stream()).toList();
        List<Load.Reading> readings =
                items.stream().flatMap(item -> item.readings().stream()).toList();
        return List.of(
                new RepeatedLoads.Item(new LoadAction.Batch(items.get(0).batch().kind(), files), readings));
    }

    /**
     * Gives the keys that files of changes bear on. Reading them once more for that pays where they are smaller than the journal.
     * Where the table has a truncate, their source's tables must be known beforehand too, and are added to the entries.
     */
    private KeySelection scanForKeys(
            Amendment.Journal journal, Load load, List<LoadInput.Part> parts, List<ControlEntry> entries) {
        JournalScan stored = journal.journal();
        boolean pays = stored != null
                && entries.stream().noneMatch(SnapshotSurvey.class::isInstance)
                && parts.stream().mapToLong(part -> part.file().rows()).sum()
                        < stored.sizes().stream().mapToLong(Long::longValue).sum() / 2;
        boolean needsSources = journal.control().with(entries).hasTruncateOfSource();
        if (!pays && !needsSources) {
            return KeySelection.ALL;
        }
        Contents found = contents.computeIfAbsent(
                load.details().readings().stream().map(Load.Reading::digest).toList(),
                any -> read(journal.control().tableSchema(), parts));
        found.sources.forEach((file, tables) -> tables.forEach(source -> entries.add(
                source.withOrigin(load.origin(file).at(source.origin().position())))));
        if (!pays || !(found.keys instanceof KeySelection.Listed listed)) {
            return KeySelection.ALL;
        }
        KeyCollector keys = new KeyCollector(KeyCollector.MAX_WORTH_LISTING);
        listed.keys().forEach(keys::add);
        requireNonNull(stored)
                .keysTouchedAfter(journal.epoch() - 1, journal.control().with(entries), keys);
        return keys.selection();
    }

    private Contents read(TableSchema schema, List<LoadInput.Part> parts) {
        KeyCollector keys = new KeyCollector(KeyCollector.MAX_WORTH_LISTING);
        Map<Integer, List<SourceTable>> sources = new HashMap<>();
        for (LoadInput.Part part : parts) {
            List<SourceTable> own = sources.computeIfAbsent(part.origin().partition(), any -> new ArrayList<>());
            SourceTables tables = new SourceTables(List.of());
            try {
                new FileDecoder(table.options(), schema, part.file(), part.kind(), part.origin(), entry -> {
                            keys.add(schema.keyOrNone(entry.row()));
                            Optional.ofNullable(tables.firstOf(entry)).ifPresent(own::add);
                        })
                        .read();
            } catch (UserException e) {
                // The load reads the file again, and reports this fault with all others.
                keys.addAll();
            }
        }
        return new Contents(keys.selection(), sources);
    }
}
