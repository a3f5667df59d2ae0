package io.annals.job.cli.write;

import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.files.FileKind;
import io.annals.connectors.files.PathTimes;
import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.connectors.formats.record.InputOptions;
import io.annals.connectors.formats.record.OnBadRecord;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.TimeReader;
import io.annals.core.Clock;
import io.annals.core.problem.UsageException;
import io.annals.core.row.Micros;
import io.annals.core.row.TableSchema;
import io.annals.core.row.Validity;
import io.annals.job.cli.common.DryRun;
import io.annals.job.cli.common.InputFiles;
import io.annals.job.cli.common.PipelineCommand;
import io.annals.job.database.DatabaseLoad;
import io.annals.job.load.LoadAction;
import io.annals.job.load.LoadPlan;
import io.annals.job.pipeline.Pipeline;
import io.annals.job.pipeline.TableSpec;
import io.annals.job.query.KeyFilter;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.temporal.TemporalAccessor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "load",
        description =
                "Loads files of changes, full extracts, or an existing history; or reads the database. All or nothing.",
        footer = {
            "  annals load pipeline.yaml customers.csv --extract 2024-01-31",
            "  annals load pipeline.yaml 'dumps/*.json' --time-in-path yyyyMMdd-HHmm",
            "  annals load pipeline.yaml --database"
        })
public final class LoadCommand extends PipelineCommand {
    @Parameters(
            index = "1..*",
            arity = "0..*",
            paramLabel = "FILE",
            description =
                    "JSON, CSV, xlsx or Parquet; a folder, a zip archive or a glob of them; or - for standard input.")
    private List<String> arguments = new ArrayList<>();

    @Option(
            names = "--database",
            description =
                    "In place of files: takes a full extract of each chosen table from the database, all at one moment.")
    private boolean database;

    @Option(
            names = "--extract",
            paramLabel = "TIME",
            description = "The files together are one full extract, as of then.")
    private @Nullable String extract;

    @Option(
            names = "--extract-per-file",
            description = "Each file is a full extract, dated by the ISO date in its name.")
    private boolean extractPerFile;

    @Option(
            names = "--time-in-path",
            paramLabel = "PATTERN",
            description = "The files are full extracts, dated by a pattern such as yyyyMMdd in their paths.")
    private @Nullable String timeInPath;

    @Option(
            names = "--scope",
            paramLabel = "COLUMN=VALUE",
            description = "The extracts speak only of the keys with this value.")
    private List<String> scope = new ArrayList<>();

    @Option(
            names = "--allow-shrink",
            description = "Accepts an extract or a snapshot that is empty, or lacks over half of the keys.")
    private boolean allowShrink;

    @Option(
            names = "--allow-respelt-keys",
            description =
                    "Accepts an extract whose keys differ from the current ones in letter case, spaces or leading zeros.")
    private boolean allowRespeltKeys;

    @Option(
            names = "--if-unsure",
            paramLabel = "same|new",
            description =
                    "Says whether a file is the one that was loaded from its path before, where Annals cannot tell.")
    private LoadAction.@Nullable Unsure unsure;

    @Option(names = "--at", paramLabel = "TIME", description = "The time of changes that have none of their own.")
    private @Nullable String at;

    @Option(
            names = "--override",
            description =
                    "The changes outrank everything else at their instants: extracts, sequences and log positions.")
    private boolean override;

    @Option(names = "--versions", description = "The files are an existing history.")
    private boolean versions;

    @Option(names = "--from-column", paramLabel = "NAME", description = "With --versions: where a version's start is.")
    private @Nullable String fromColumn;

    @Option(names = "--to-column", paramLabel = "NAME", description = "With --versions: where a version's end is.")
    private @Nullable String toColumn;

    @Option(
            names = "--on-bad-record",
            paramLabel = "fail|reject",
            description = "reject keeps bad records aside, and loads the rest.")
    private @Nullable OnBadRecord onBadRecord;

    @Option(
            names = "--max-rejects",
            paramLabel = "N",
            description = "Keeps up to N bad records aside. With more, it loads nothing and exits with 1.")
    private @Nullable Long maxRejects;

    @Mixin
    private InputFiles input;

    @Mixin
    private DryRun dryRun;

    @Mixin
    private Logged writing;

    @Override
    protected void run(Pipeline pipeline) {
        checkOptions();
        if (database) {
            loadDatabase(pipeline);
            return;
        }
        TableSpec table = pipeline.single();
        if ((extract != null || extractPerFile || timeInPath != null)
                && table.options().until() != null) {
            throw new UsageException(
                    table.name() + " has 'until', which does not go with extracts. Load the files as changes.");
        }
        input.around(cli.host(), arguments, files -> {
            LoadPlan plan = new LoadPlan(pipeline, batches(table, files));
            if (!scope.isEmpty()) {
                TableSchema tableSchema = plan.pipeline().locateSingle().tableSchema();
                plan.limitTo(new KeyFilter("--scope", table, tableSchema, scope).scope());
            }
            if (override) {
                plan.setOverrides();
            }
            load(plan);
        });
    }

    @Override
    protected boolean takesPatterns() {
        return database;
    }

    private void loadDatabase(Pipeline pipeline) {
        if (dryRun.printsForPrograms()
                && (pipeline.tables().size() != 1 || !pipeline.patterns().isEmpty())) {
            throw new UsageException(
                    "A dry run prints one table's versions as CSV or JSON. Pick the table with --table.");
        }
        cli.startLog(pipeline);
        new DatabaseLoad(pipeline, cli.console()).run(this::load);
    }

    private void load(LoadPlan plan) {
        LoadAction.Request request = new LoadAction.Request(
                plan,
                requireNonNullElse(onBadRecord, maxRejects == null ? OnBadRecord.FAIL : OnBadRecord.REJECT),
                requireNonNullElse(maxRejects, Long.MAX_VALUE),
                allowShrink,
                allowRespeltKeys,
                extractPerFile || timeInPath != null,
                unsure);
        LoadAction load = new LoadAction(writing.context(cli, plan.pipeline()), request);
        dryRun.around(cli::printer, plan.pipeline(), load::run);
    }

    @Override
    public boolean wantsSummary() {
        return dryRun.wantsSummary();
    }

    private void checkOptions() {
        boolean perFile = extractPerFile || timeInPath != null;
        boolean extracts = extract != null || perFile;
        if (database != arguments.isEmpty()) {
            throw new UsageException(
                    "Give either files to load or --database. The database's URL goes in the pipeline file, under 'database'.");
        } else if (Collections.frequency(List.of(extract != null, perFile, versions, at != null, database), true) > 1) {
            throw new UsageException(
                    "Give one of --extract, --extract-per-file or --time-in-path, --at, --versions, and --database.");
        } else if (((allowRespeltKeys && !database) || !scope.isEmpty()) && !extracts) {
            throw new UsageException((scope.isEmpty() ? "--allow-respelt-keys" : "--scope")
                    + " goes with --extract TIME, --extract-per-file or --time-in-path.");
        } else if (override && (extracts || versions || database)) {
            throw new UsageException(
                    "--override is for files of changes, and goes with --at but not with extracts or --versions. To correct an extract, load it again with the same time.");
        } else if (maxRejects != null && (maxRejects < 0 || onBadRecord == OnBadRecord.FAIL)) {
            throw new UsageException(
                    "--max-rejects takes a number from 0 up, and does not go with --on-bad-record fail.");
        } else if ((fromColumn != null || toColumn != null) && !versions) {
            throw new UsageException("--from-column and --to-column go with --versions.");
        }
    }

    private List<LoadAction.Batch> batches(TableSpec table, List<SourceFile> files) {
        if (allowShrink
                && extract == null
                && !extractPerFile
                && timeInPath == null
                && !table.options().followsLog()) {
            throw new UsageException(
                    "--allow-shrink goes with --extract TIME, --extract-per-file, --time-in-path, --database, or a snapshot's events.");
        } else if (extract != null) {
            return List.of(new LoadAction.Batch(extractAt(table, table.time("--extract", extract)), files));
        } else if (timeInPath != null) {
            return byTimeInPath(table, files, new PathTimes(timeInPath));
        } else if (extractPerFile) {
            return byDateInName(table, files);
        } else if (versions) {
            Validity names = requireNonNullElse(table.definition().validity(), Validity.of("valid_from", "valid_to"));
            LoadKind content = new LoadKind.Versions(
                    requireNonNullElse(fromColumn, names.from()),
                    requireNonNullElse(toColumn, names.to()),
                    table.options().addsColumns() ? names.names() : List.of());
            return List.of(new LoadAction.Batch(content, files));
        } else if (at != null) {
            return List.of(new LoadAction.Batch(new LoadKind.ChangesAt(table.time("--at", at)), files));
        }
        checkReadsChanges(table, files);
        return List.of(new LoadAction.Batch(new LoadKind.Changes(), files));
    }

    private static List<LoadAction.Batch> byTimeInPath(TableSpec table, List<SourceFile> files, PathTimes times) {
        TimeReader reader = new TimeReader(table.options().times());
        Map<Long, List<SourceFile>> parts = new TreeMap<>();
        for (SourceFile file : files) {
            try {
                TemporalAccessor time = times.of(file);
                // Midnight may be an hour that the clocks skip.
                Object given = time instanceof LocalDateTime local
                                && local.toLocalTime().equals(LocalTime.MIDNIGHT)
                        ? local.toLocalDate()
                        : time;
                parts.computeIfAbsent(reader.micros(given), any -> new ArrayList<>())
                        .add(file);
            } catch (BadRecordException e) {
                throw new UsageException(file.name() + ": " + e.reason());
            }
        }
        return parts.entrySet().stream()
                .map(each -> new LoadAction.Batch(extractAt(table, each.getKey()), each.getValue()))
                .toList();
    }

    private List<LoadAction.Batch> byDateInName(TableSpec table, List<SourceFile> files) {
        Map<Long, LoadAction.Batch> byTime = new TreeMap<>();
        for (SourceFile file : files) {
            LocalDate date = PathTimes.dateInName(file);
            long time =
                    Micros.of(date.atStartOfDay(table.options().times().zone()).toInstant());
            LoadAction.Batch other = byTime.put(time, new LoadAction.Batch(extractAt(table, time), List.of(file)));
            if (other != null) {
                throw new UsageException(other.files().get(0).name() + " and " + file.name()
                        + " have the same date. Use --time-in-path: yyyy-MM-dd if they are parts of one extract,"
                        + " or a pattern with their time of day.");
            }
        }
        files.stream()
                .filter(PathTimes::hasTimeOfDay)
                .findFirst()
                .ifPresent(file -> cli.say("Warning: --extract-per-file dates " + file.name()
                        + " at midnight. To keep its time of day, use --time-in-path."));
        return List.copyOf(byTime.values());
    }

    private static void checkReadsChanges(TableSpec table, List<SourceFile> files) {
        InputOptions options = table.options();
        boolean events = options.format().isDebezium()
                && files.stream().allMatch(file -> file.format() == FileKind.Format.JSON_LINES);
        if (InputOptions.KAFKA_TIMESTAMP.equals(options.time()) || (options.time() == null && !events)) {
            throw new UsageException(
                    "Changes in files need 'time' to name a field of theirs, and " + table.name()
                            + " has none. Set it, or date them with --at TIME, or add --extract TIME if this is one full extract, or --time-in-path PATTERN if each file is one.");
        }
    }

    private static LoadKind extractAt(TableSpec table, long time) {
        try {
            table.options().checkTime(time, Clock.SYSTEM.micros());
            return new LoadKind.Extract(time);
        } catch (BadRecordException e) {
            throw new UsageException("The extract cannot be loaded: " + e.reason());
        }
    }
}
