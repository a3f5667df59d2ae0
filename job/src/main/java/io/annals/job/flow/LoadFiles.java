package io.annals.job.flow;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.Json;
import io.annals.connectors.Refusal;
import io.annals.connectors.files.Content;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.OnBadRecord;
import io.annals.connectors.rows.Display;
import io.annals.connectors.rows.Entry;
import io.annals.connectors.rows.Micros;
import io.annals.job.operator.Upsert;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.replay.Finding;
import io.annals.job.replay.Intake;
import io.annals.job.replay.Ledger;
import io.annals.job.replay.Load;
import io.annals.job.replay.Tally;
import io.annals.job.timeline.Edit;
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
public final class LoadFiles {
    /** The files of one load. */
    public record Batch(Content content, List<SourceFile> files) {}

    /**
     * What is asked for.
     *
     * @param batches one for each load; extracts in the order of their times
     */
    public record Request(List<Batch> batches, OnBadRecord onBadRecord, boolean allowShrink, Courtesy courtesy) {}

    private final Engine engine;
    private final Pipeline pipeline;
    private final TableSpec table;
    private final Listener listener;
    private final Request request;

    public LoadFiles(Engine engine, Pipeline pipeline, Listener listener, Request request) {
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
            if (skipped.size() < batches.size() || amendment.needsMending()) {
                epoch = amendment.begin(request.courtesy);
                skipped = skipped(batches, amendment);
            }
            Ledger before = amendment.ledger();
            Intake intake = plan(batches, skipped, before, epoch);
            if (intake.loads().isEmpty()) {
                return;
            }
            ReplayJob.Result result = amendment.workOut("load", entries(intake.loads()), intake);
            List<Load> loads =
                    intake.loads().stream().map(load -> counted(load, result)).toList();
            try {
                new LoadGuards(table, before, result, listener).check(loads, request.allowShrink);
            } catch (Refusal e) {
                amendment.discard(result);
                throw e;
            }
            amendment.commit(entries(loads), result);
            long erased = result.files.stream().mapToLong(Finding.Read::erased).sum();
            listener.say(summary(loads, before, result.tally, erased, amendment.isDryRun()));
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

    private Intake plan(Map<String, Batch> batches, Map<String, String> skipped, Ledger ledger, long epoch) {
        List<Load> loads = new ArrayList<>();
        List<Intake.Part> parts = new ArrayList<>();
        long now = ledger.nextRecordingTime();
        batches.forEach((fingerprint, batch) -> {
            List<String> names = batch.files.stream().map(SourceFile::name).toList();
            if (skipped.containsKey(fingerprint)) {
                listener.say(names(names) + ": skipped, since " + skipped.get(fingerprint));
                return;
            }
            long time = batch.content instanceof Content.Extract extract ? extract.time() : Micros.NONE;
            String content = batch.content instanceof Content.Extract
                    ? "extract"
                    : batch.content instanceof Content.Versions ? "versions" : "changes";
            Load load = new Load(
                    ledger.loads().size() + loads.size() + 1,
                    epoch,
                    now,
                    time,
                    new Load.Details(content, names, fingerprint, 0, 0));
            loads.add(load);
            for (int file = 0; file < names.size(); file++) {
                parts.add(new Intake.Part(batch.files.get(file), batch.content, load.origin(file)));
            }
        });
        return new Intake(table.reading(), loads, parts, request.onBadRecord);
    }

    private String fingerprint(Batch batch) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        List<Object> way = List.of(
                batch.content,
                batch.files.stream().map(SourceFile::format).toList(),
                table.reading().signature());
        digest.update(Json.write(way).getBytes(UTF_8));
        batch.files.forEach(file -> digest.update(requireNonNull(file.digest())));
        return HexFormat.of().formatHex(digest.digest());
    }

    private static Load counted(Load load, ReplayJob.Result result) {
        List<Finding.Read> files = result.files.stream()
                .filter(file -> file.load() == load.number())
                .toList();
        return load.counted(
                files.stream().mapToLong(file -> file.summary().records()).sum(),
                files.stream().mapToLong(Finding.Read::rejects).sum());
    }

    private static List<Entry> entries(List<Load> loads) {
        return loads.stream().map(Load::entry).toList();
    }

    static String names(List<String> files) {
        return files.size() <= 3
                ? String.join(", ", files)
                : files.get(0) + " and " + (files.size() - 1) + " more files";
    }

    private String summary(List<Load> loads, Ledger before, Tally tally, long erased, boolean dryRun) {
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
                Math.max(0, read - rejected - erased - tally.effective()),
                tally.of(Edit.Operation.INSERT),
                tally.closed(),
                tally.of(Edit.Operation.RESTATE) + tally.of(Edit.Operation.CHANGE_PERIOD),
                tally.of(Edit.Operation.DELETE),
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
