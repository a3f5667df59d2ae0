package io.annals.connectors.files;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.debezium.MessageParser;
import io.annals.connectors.formats.infer.Sample;
import io.annals.connectors.formats.record.CsvOptions;
import io.annals.connectors.formats.record.Fields;
import io.annals.connectors.formats.record.FileOptions;
import io.annals.connectors.formats.record.InputRecord;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Numeral;
import io.annals.connectors.formats.value.UnreadableValue;
import io.annals.core.journal.Origin;
import io.annals.core.problem.UserException;
import io.annals.core.replay.Faults;
import io.annals.core.row.Micros;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/**
 * Samples the starts of files, and reads them whole to see whether some fields tell their rows apart.
 *
 * @param jsonRecords where the records are inside the JSON files, if they seem to be inside an object
 * @param sheet the sheet that was sampled, if there was a choice
 * @param passedOver the rows that could not be read
 */
public record FileSample(
        List<SourceFile> files,
        @Nullable String jsonRecords,
        @Nullable String sheet,
        Sample sample,
        Faults passedOver) {
    private static final int RECORDS_IN_ALL = 100_000;
    private static final int MIN_RECORDS_A_FILE = 50;
    private static final int MAX_RECORDS_A_FILE = 5000;

    /** Beyond this, the rest of a file is taken on trust. */
    private static final int MAX_KEYS = 2_000_000;

    /** A cell that reads as a number. One with a leading zero is a code, and stays text. */
    private static final Pattern NUMBER = Pattern.compile("-?(0|[1-9]\\d*)(\\.\\d+)?");

    /** Ends the reading. */
    private static final class Enough extends RuntimeException {}

    public static FileSample of(List<SourceFile> files) {
        Sample sample =
                new Sample(files.stream().allMatch(file -> file.kind().isGrid()) ? Character.valueOf('.') : null);
        String jsonRecords = files.stream()
                .filter(file -> file.kind().ending().equals("json"))
                .findFirst()
                .flatMap(JsonRecords::likelyPath)
                .orElse(null);
        String sheet = files.stream()
                .filter(file -> file.format() == FileKind.Format.XLSX)
                .findFirst()
                .flatMap(XlsxRows::firstOfSeveralSheets)
                .orElse(null);
        FileSample sampled = new FileSample(files, jsonRecords, sheet, sample, new Faults());
        int limit = Math.max(MIN_RECORDS_A_FILE, Math.min(MAX_RECORDS_A_FILE, RECORDS_IN_ALL / files.size()));
        for (SourceFile file : files) {
            sample.nextFile();
            sampled.read(file, limit, sample, sampled.passedOver);
        }
        return sampled;
    }

    /** Whether no file has two different rows with the same values in some fields, each of which is given by its names. */
    public boolean isUnique(List<List<String>> key) {
        for (SourceFile file : files) {
            Fields fields = new Fields(other -> {});
            key.forEach(fields::fieldIndex);
            Map<Long, Integer> rows = new HashMap<>();
            AtomicBoolean unique = new AtomicBoolean(true);
            Sample checker = new Sample(null) {
                @Override
                public void addRow(Map<?, ?> row) {
                    byte[] hash = DigestUtils.sha256(Arrays.toString(fields.read(row)));
                    Integer earlier = rows.putIfAbsent(ByteBuffer.wrap(hash).getLong(), row.hashCode());
                    if (earlier != null && earlier != row.hashCode()) {
                        unique.set(false);
                        throw new Enough();
                    }
                }
            };
            read(file, MAX_KEYS, checker, new Faults());
            if (!unique.get()) {
                return false;
            }
        }
        return true;
    }

    private void read(SourceFile file, int limit, Sample into, Faults faults) {
        FileOptions options =
                new FileOptions(CsvOptions.DEFAULTS, jsonRecords, sheet, FileOptions.ExtractRows.EXTRACT_TIME);
        try {
            FileRecords.read(file, options, new MessageParser(Payloads.JSON), Micros.NONE, new FileRecords.Visitor() {
                private int count;

                @Override
                public boolean header(FileRecords.Header header) {
                    for (String name : header.names()) {
                        if (!name.isBlank() && Collections.frequency(header.names(), name) > 1) {
                            throw new UserException(
                                    header.place() + ": " + Fields.twice(name).reason());
                        }
                    }
                    into.addNames(header.names());
                    into.declare(requireNonNullElse(header.types(), Map.of()));
                    return true;
                }

                @Override
                public void record(long line, InputRecord record) {
                    if (++count > limit) {
                        throw new Enough();
                    }
                    try {
                        if (record instanceof MessageParser.Parsed message) {
                            into.add(message, null);
                        } else {
                            into.addRow(row(file, record));
                        }
                    } catch (BadRecordException e) {
                        faults.add(new Origin(0, 1, file.name(), files.indexOf(file), line, 0), e.reason());
                    }
                }
            });
        } catch (Enough e) {
            // The rest is not wanted.
        }
    }

    /** A row's fields, with those of its file's folders. Text in a cell counts as a number if it reads as one. */
    private static Map<Object, @Nullable Object> row(SourceFile file, InputRecord record) {
        Map<Object, @Nullable Object> row = new LinkedHashMap<>((Map<?, ?>) requireNonNull(record.value()));
        if (record instanceof Grid.Cells cells) {
            row.replaceAll((name, cell) -> {
                if (cell instanceof UnreadableValue unreadable) {
                    throw unreadable.problem();
                }
                return cell instanceof String text && NUMBER.matcher(text).matches() ? new Numeral(text) : cell;
            });
            if (cells.isTotal()) {
                throw cells.explain(new BadRecordException("the row seems to be no data."));
            }
        }
        file.folders().forEach((name, value) -> {
            if (!row.containsKey(name) && !file.isDateFolder(name)) {
                row.put(name, value);
            }
        });
        return row;
    }
}
