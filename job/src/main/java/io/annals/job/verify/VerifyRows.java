package io.annals.job.verify;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.annals.core.journal.Capture;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.journal.ControlEntry;
import io.annals.core.journal.FileId;
import io.annals.core.journal.JournalEntry;
import io.annals.core.journal.Load;
import io.annals.core.journal.Origin;
import io.annals.core.journal.Retraction;
import io.annals.core.journal.Truncate;
import io.annals.core.row.Cells;
import io.annals.core.row.JsonSpacing;
import io.annals.core.row.Key;
import io.annals.core.row.Micros;
import io.annals.core.row.RowBuilder;
import io.annals.core.row.Scope;
import io.annals.core.row.TableSchema;
import io.annals.core.source.Places;
import io.annals.core.timeline.Version;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.types.Row;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * The journal and the history as plain rows for SQL. Names are Annals' own and values are encoded, so no text of a
 * user's reaches a query. A cell is SQL's null if it was left out, n if it is null, x if its column was dropped,
 * and otherwise v and its bytes. Text that has MySQL's spaces in JSON stands first without them, and then after a ~ as it is. {@code cap} says how a change was captured, and after a slash how it is marked.
 *
 * <p>A load has its scope in {@code src}, as a pattern that its keys are LIKE; its rank in {@code pos}; and in {@code part} 1 if
 * its rows have their own times. A file that it reads again has a note {@code replaces} for each earlier reading, whose load is in
 * {@code pos}, and a note {@code rank} with the epoch and, in {@code pos}, the place of the reading whose rank it keeps.
 *
 * @param spacing as in {@link JournalContents}
 * @param salt that of hidden scopes, or null. Each key then has its hidden form too, after a bar.
 */
record VerifyRows(
        TableSchema tableSchema, boolean spacing, @Nullable String salt) implements Serializable {
    static final TypeInformation<Row> HISTORY = Types.ROW_NAMED(
            new String[] {"k", "starts_at", "ends_at", "vals"}, Types.STRING, Types.LONG, Types.LONG, Types.STRING);

    /** A place that a retraction lists. {@code cols} is a star for the whole change, or else each column's number in angle brackets. */
    static final TypeInformation<Row> RETRACTED = Types.ROW_NAMED(
            new String[] {
                "src", "part", "pos", "gone", "ep", "rereadable", "made_in", "from_t", "to_t", "until_ep", "cols"
            },
            Types.STRING,
            Types.INT,
            Types.LONG,
            Types.BOOLEAN,
            Types.LONG,
            Types.BOOLEAN,
            Types.LONG,
            Types.LONG,
            Types.LONG,
            Types.LONG,
            Types.STRING);

    private static final List<String> NAMES =
            List.of("k", "kind", "ep", "ld", "t", "un", "seq", "lg", "src", "part", "pos", "cap", "tab", "tx", "sent");

    TypeInformation<Row> entryType() {
        List<String> names = new ArrayList<>(NAMES);
        for (int i = 0; i < tableSchema.columns().size(); i++) {
            names.add("c" + i);
        }
        Stream<TypeInformation<?>> types = names.stream().map(name -> switch (name) {
            case "ep", "t", "un", "pos", "sent" -> Types.LONG;
            case "ld", "part" -> Types.INT;
            default -> Types.STRING;
        });
        return Types.ROW_NAMED(names.toArray(String[]::new), types.toArray(TypeInformation<?>[]::new));
    }

    /** The notes of a load's files that it reads again. */
    Stream<Row> rereadings(Load load, ControlEntries control) {
        return load.files().stream().flatMap(file -> {
            Load.Reading reading = control.rereading(load.origin(file.file()));
            if (reading == null) {
                return Stream.empty();
            }
            FileId first = requireNonNull(reading.rank());
            return Stream.concat(
                    reading.replaces().stream().map(old -> note("replaces", 0, load.number(), old.file(), old.load())),
                    Stream.of(note(
                            "rank", control.load(first.load()).epoch(), load.number(), file.file(), first.file())));
        });
    }

    /** Gives a row of {@link #RETRACTED} for each place of a run. */
    void retracted(Retraction retraction, Places.Run run, long until, Consumer<Row> out) {
        Retraction.Details details = retraction.details();
        String columns = details.columns().isEmpty()
                ? "*"
                : details.columns().stream()
                        .map(column -> "<" + tableSchema.indexOf(column) + ">")
                        .collect(joining());
        Places.Input input = run.input();
        run.positions()
                .forEach(position -> out.accept(Row.of(
                        input.source(),
                        input.partition(),
                        position,
                        input.ends(),
                        run.epoch(),
                        run.rereadable(),
                        retraction.origin().epoch(),
                        details.from(),
                        details.to(),
                        until,
                        columns)));
    }

    /** The row that has some cells, which are given with commas between them, in the given columns. */
    static byte[] row(String cells, int[] columns) {
        String[] texts = cells.split(",", -1);
        RowBuilder row = new RowBuilder();
        for (int column = 0; column <= Arrays.stream(columns).max().orElseThrow(); column++) {
            String text = ArrayUtils.contains(columns, column) ? texts[ArrayUtils.indexOf(columns, column)] : "n";
            if (text.startsWith("v")) {
                row.add(Base64.getDecoder().decode(text.substring(Math.max(0, text.indexOf('~')) + 1)));
            } else {
                row.addNull();
            }
        }
        return row.build();
    }

    /** The note of a read of a live database, with the start of its unsettled span in {@code un}. */
    Row unsettled(Load extract) {
        Row note = note("unsettled", 0, extract.number(), 0, 0);
        note.setField(NAMES.indexOf("t"), extract.time());
        note.setField(NAMES.indexOf("un"), extract.details().unsettledFrom());
        return note;
    }

    private Row note(String kind, long epoch, int load, int part, long position) {
        List<@Nullable Object> fields = new ArrayList<>(Arrays.asList(
                "", kind, epoch, load, Micros.NONE, Micros.NONE, "", "", "", part, position, "", "", "", Micros.NONE));
        fields.addAll(cells(new byte[0]));
        return Row.of(fields.toArray());
    }

    Row entry(JournalEntry entry) {
        Origin origin = entry.origin();
        byte[] values = entry.row();
        ChangeEntry change =
                entry instanceof Truncate truncate ? truncate.ofAnyKey() : entry instanceof ChangeEntry it ? it : null;
        long time = change != null
                ? change.time()
                : entry instanceof Load load
                        ? load.time()
                        : entry instanceof ControlEntry.KeyRetraction retraction ? retraction.time() : Micros.NONE;
        Capture capture = change == null ? null : change.capture();
        boolean hasPosition = change != null
                && change.sequence().length > 0
                && (change.kind() == ChangeEntry.Kind.CHANGE || change.kind() == ChangeEntry.Kind.DELETE);
        List<@Nullable Object> fields = new ArrayList<>(Arrays.asList(
                values == null ? "" : text(tableSchema.keyOf(values)),
                change != null
                        ? (change.mark() == ChangeEntry.Mark.RETRACTED
                                ? "retracted"
                                : entry instanceof Truncate truncate && truncate.isAbsence()
                                        ? "absence"
                                        : change.kind().label())
                        : entry instanceof Load ? "load" : "retraction",
                origin.epoch(),
                origin.load(),
                time,
                change == null ? Micros.NONE : change.until(),
                change == null ? "" : HexFormat.of().formatHex(change.sequence()),
                change == null ? "" : requireNonNullElse(change.log(), ""),
                entry instanceof Load load ? pattern(load.scope()) : origin.load() == 0 ? origin.source() : "",
                entry instanceof Load load ? (load.details().ownTime() ? 1 : 0) : origin.partition(),
                entry instanceof Load load ? (long) load.rank() : origin.position(),
                (capture == null ? "" : capture.role().label())
                        + (change == null || change.mark() == ChangeEntry.Mark.NONE
                                ? ""
                                : "/" + change.mark().label()),
                capture == null ? "" : requireNonNullElse(capture.source(), ""),
                hasPosition ? transaction(requireNonNull(change)) : "",
                capture == null ? Micros.NONE : capture.sentAt()));
        fields.addAll(cells(values == null ? new byte[0] : values));
        return Row.of(fields.toArray());
    }

    Row stored(Version row, boolean consistent) {
        return Row.of(
                text(row.key()), row.start(), row.end(), (consistent ? "" : "!") + String.join(",", cells(row.row())));
    }

    static Key key(String text) {
        RowBuilder row = new RowBuilder();
        Stream.of(StringUtils.substringBefore(text, "|").split(",", -1))
                .forEach(cell -> row.add(HexFormat.of().parseHex(cell.substring(1))));
        return Key.of(row.build());
    }

    private String text(Key key) {
        return text(key, "n")
                + (salt == null ? "" : "|" + text(new Scope(key).hidden(salt).values(), "n"));
    }

    /** A position starts with that of a commit or, where the commit is unknown, has the change's own twice. */
    private static String transaction(ChangeEntry change) {
        byte[] position = new Key(change.sequence()).row();
        Cells commit = Cells.at(position, 0);
        return "t"
                + (commit.isSameAs(Cells.at(position, 1)) ? "" : HexFormat.of().formatHex(commit.copy()));
    }

    private String pattern(Scope scope) {
        String values = text(scope.values(), "%");
        return salt == null ? values : scope.isHidden() ? "%|" + values : values + "|%";
    }

    private String text(Key key, String ifNull) {
        StringJoiner text = new StringJoiner(",");
        Cells cell = new Cells(key.row());
        for (int i = tableSchema.keyColumns().size(); i > 0; i--) {
            cell.next();
            text.add(cell.hasValue() ? "v" + HexFormat.of().formatHex(cell.copy()) : ifNull);
        }
        return text.toString();
    }

    private List<@Nullable String> cells(byte[] row) {
        List<@Nullable String> texts = new ArrayList<>();
        Cells cell = new Cells(row);
        for (int i = 0; i < tableSchema.columns().size(); i++) {
            cell.next();
            texts.add(
                    cell.hasValue()
                            ? value(cell.copy(), tableSchema.columns().get(i))
                            : cell.isAbsent() ? null : cell.isDropped() ? "x" : "n");
        }
        return texts;
    }

    private String value(byte[] bytes, NestedField column) {
        byte[] compact = spacing && column.type().typeId() == Type.TypeID.STRING ? JsonSpacing.compact(bytes) : bytes;
        Base64.Encoder base64 = Base64.getEncoder();
        return "v" + base64.encodeToString(compact)
                + (compact.length == bytes.length ? "" : "~" + base64.encodeToString(bytes));
    }
}
