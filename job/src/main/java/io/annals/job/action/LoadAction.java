package io.annals.job.action;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.files.LoadKind;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.core.Json;
import io.annals.core.UserException;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.row.Display;
import io.annals.core.row.Micros;
import io.annals.core.timeline.Edit;
import io.annals.job.batch.ControlEntries;
import io.annals.job.batch.LoadInput;
import io.annals.job.batch.ReplayCounts;
import io.annals.job.batch.ReplayJob;
import io.annals.job.batch.ReplayResult;
import io.annals.job.engine.Engine;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.stream.Upsert;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/** Loads files into a table, all or nothing. */
public final class LoadAction {
    /** The files of one load. */
    public record Batch(LoadKind content, List<SourceFile> files) {}

    /**
     * What is asked for.
     *
     * @param batches one for each load; extracts in the order of their times
     */
    public record Request(List<Batch> batches, OnBadRecord onBadRecord, boolean allowShrink, TakeoverPolicy takeover) {}

    private final Engine engine;
    private final Pipeline pipeline;
    private final TableSpec table;
    private final ProgressListener listener;
    private final Request request;

    public LoadAction(Engine engine, Pipeline pipeline, ProgressListener listener, Request request) {
        this.engine = engine;
        this.pipeline = pipeline;
        this.table = pipeline.single();
        this.listener = listener;
        this.request = request;
    }

    /** With somewhere for planned rows to go, it is a dry run. */
    public void run(@Nullable Consumer<Upsert> planned) {
        Map<String, Batch> batches = new LinkedHashMap<>();
        for (Batch given : request.batches) {
            Batch batch = new Batch(
                    given.content,
                    given.files.parallelStream().map(SourceFile::hashed).toList());
            batches.put(fingerprint(batch), batch);
        }
        try (Amendment amendment = new Amendment(engine, pipeline, listener, planned)) {
            Map<String, String> skipped = skipped(batches, amendment);
            long epoch = 0;
            if (skipped.size() < batches.size() || amendment.needsRepair()) {
                epoch = amendment.begin(request.takeover);
                skipped = skipped(batches, amendment);
            }
            ControlEntries before = amendment.control();
            LoadInput intake = plan(batches, skipped, before, epoch);
            if (intake.loads().isEmpty()) {
                return;
            }
            ReplayJob.Result result = amendment.workOut("load", entries(intake.loads()), intake);
            List<Load> loads =
                    intake.loads().stream().map(load -> counted(load, result)).toList();
            try {
                new LoadGuards(table, before, result, listener).check(loads, request.allowShrink);
            } catch (UserException e) {
                amendment.discard(result);
                throw e;
            }
            amendment.commit(entries(loads), result);
            long erased =
                    result.files.stream().mapToLong(ReplayResult.Read::erased).sum();
            listener.say(summary(loads, before, result.counts, erased, amendment.isDryRun()));
            if (erased > 0) {
                listener.say(String.format(Locale.ROOT, "Records of erased keys, left out: %,d.", erased));
            }
        }
    }

    /** The reasons to skip batches, by fingerprint. */
    private static Map<String, String> skipped(Map<String, Batch> batches, Amendment amendment) {
        RepeatedLoads repeated = amendment.repeatedLoads();
        Map<String, String> reasons = new HashMap<>();
        batches.forEach((fingerprint, batch) ->
                repeated.reasonToSkip(fingerprint, batch).ifPresent(reason -> reasons.put(fingerprint, reason)));
        return reasons;
    }

    private LoadInput plan(
            Map<String, Batch> batches, Map<String, String> skipped, ControlEntries control, long epoch) {
        List<Load> loads = new ArrayList<>();
        List<LoadInput.Part> parts = new ArrayList<>();
        long now = control.nextRecordingTime();
        batches.forEach((fingerprint, batch) -> {
            List<String> names = batch.files.stream().map(SourceFile::name).toList();
            if (skipped.containsKey(fingerprint)) {
                listener.say(names(names) + ": skipped, since " + skipped.get(fingerprint));
                return;
            }
            long time = batch.content instanceof LoadKind.Extract extract ? extract.time() : Micros.NONE;
            String content = batch.content instanceof LoadKind.Extract
                    ? "extract"
                    : batch.content instanceof LoadKind.Versions ? "versions" : "changes";
            Load load = new Load(
                    control.loads().size() + loads.size() + 1,
                    epoch,
                    now,
                    time,
                    new Load.Details(content, names, fingerprint, 0, 0));
            loads.add(load);
            for (int file = 0; file < names.size(); file++) {
                parts.add(new LoadInput.Part(batch.files.get(file), batch.content, load.origin(file)));
            }
        });
        return new LoadInput(table.options(), loads, parts, request.onBadRecord);
    }

    private String fingerprint(Batch batch) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        List<Object> way = List.of(
                batch.content, batch.files.stream().map(SourceFile::format).toList(), table.inputFingerprint());
        digest.update(Json.write(way).getBytes(UTF_8));
        batch.files.forEach(file -> digest.update(requireNonNull(file.digest())));
        return HexFormat.of().formatHex(digest.digest());
    }

    private static Load counted(Load load, ReplayJob.Result result) {
        List<ReplayResult.Read> files = result.files.stream()
                .filter(file -> file.load() == load.number())
                .toList();
        return load.counted(
                files.stream().mapToLong(file -> file.summary().records()).sum(),
                files.stream().mapToLong(ReplayResult.Read::rejects).sum());
    }

    private static List<JournalEntry> entries(List<Load> loads) {
        return loads.stream().map(Load::entry).toList();
    }

    static String names(List<String> files) {
        return files.size() <= 3
                ? String.join(", ", files)
                : files.get(0) + " and " + (files.size() - 1) + " more files";
    }

    private String summary(List<Load> loads, ControlEntries before, ReplayCounts counts, long erased, boolean dryRun) {
        long read = loads.stream().mapToLong(load -> load.details().records()).sum();
        long rejected =
                loads.stream().mapToLong(load -> load.details().rejects()).sum();
        int first = loads.get(0).number();
        String which = loads.size() == 1 ? "load " + first : "loads " + first + " to " + (first + loads.size() - 1);
        StringBuilder text = new StringBuilder(String.format(
                Locale.ROOT,
                "%s, %s: %,d read, %,d unchanged, %,d opened, %,d closed, %,d restated, %,d removed, %,d rejected.",
                table.name(),
                dryRun ? "dry run" : which,
                read,
                Math.max(0, read - rejected - erased - counts.effective()),
                counts.of(Edit.Operation.INSERT),
                counts.closed(),
                counts.of(Edit.Operation.RESTATE) + counts.of(Edit.Operation.CHANGE_PERIOD),
                counts.of(Edit.Operation.DELETE),
                rejected));
        for (Load load : loads) {
            before.extractAt(load.time())
                    .ifPresent(replaced -> text.append(
                            (dryRun ? "\nIt would replace load " : "\nLoad " + load.number() + " replaces load ")
                                    + replaced.number() + ", the extract of " + Display.time(load.time()) + "."));
        }
        return text.append(
                        dryRun
                                ? "\nNothing was written."
                                : rejected > 0 ? "\n'annals show --rejects' lists the rejects." : "")
                .toString();
    }
}
