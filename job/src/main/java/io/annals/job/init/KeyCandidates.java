package io.annals.job.init;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.formats.infer.Sample;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sets of fields that tell a sample's rows apart within each file, the likeliest first. In a series of extracts, the likeliest is one under
 * which the rows change least from file to file: a row's number is unique too, but one new row then changes all that follow.
 */
final class KeyCandidates {
    private static final int MAX_FIELDS = 12;
    private static final int MAX_PARTS = 4;
    private static final int MAX_COMPARED = 40;

    /** Keys that keep this share of what the best one keeps from file to file are as good as that one. */
    private static final double NEARLY_AS_STEADY = 0.95;

    private final Sample sample;
    private final int rows;

    /** For each field, a number for each row's value; and the same without regard to spelling. */
    private final Map<List<String>, int[]> exact = new HashMap<>();

    private final Map<List<String>, int[]> folded = new HashMap<>();
    private final long[] wholeRows;

    KeyCandidates(Sample sample, List<Sample.Field> fields) {
        this.sample = sample;
        this.rows = fields.isEmpty() ? 0 : fields.get(0).values().size();
        for (Sample.Field field : fields) {
            exact.put(field.names(), numbered(field, value -> value));
            folded.put(
                    field.names(),
                    numbered(field, value -> value instanceof String text ? KeySurvey.folded(text) : value));
        }
        wholeRows = combined(fields, exact);
    }

    /** The usable fields must be in the order of their likelihood.  */
    List<List<Sample.Field>> among(List<Sample.Field> usable, List<Sample.Field> besides, Predicate<Repeats> allowed) {
        List<Sample.Field> first = usable.subList(0, Math.min(usable.size(), MAX_FIELDS));
        List<List<Sample.Field>> found = new ArrayList<>();
        List<List<Sample.Field>> open = List.of(List.of());
        for (int size = 1; size <= MAX_PARTS && found.size() < MAX_COMPARED; size++) {
            List<List<Sample.Field>> tried = open.stream()
                    .flatMap(start -> first.stream()
                            .skip(start.isEmpty() ? 0 : indexIn(first, start.get(start.size() - 1)) + 1)
                            .map(next -> with(start, List.of(next))))
                    .filter(key -> found.stream()
                            .noneMatch(smaller -> smaller.stream().allMatch(part -> indexIn(key, part) >= 0)))
                    .toList();
            Map<Boolean, List<List<Sample.Field>>> unique =
                    tried.stream().collect(Collectors.partitioningBy(key -> allowed.test(repeats(with(key, besides)))));
            found.addAll(requireNonNull(unique.get(true)));
            open = requireNonNull(unique.get(false));
        }
        List<List<Sample.Field>> compared = found.subList(0, Math.min(found.size(), MAX_COMPARED));
        long[] kept = compared.stream()
                .mapToLong(key -> cellsKept(with(key, besides)))
                .toArray();
        double enough = NEARLY_AS_STEADY * Arrays.stream(kept).max().orElse(0);
        return IntStream.range(0, kept.length)
                .boxed()
                .sorted(Comparator.comparing(index -> kept[index] < enough))
                .map(compared::get)
                .toList();
    }

    Repeats repeats(List<Sample.Field> key) {
        long[] keys = combined(key, exact);
        Map<Integer, Map<Long, Long>> byFile = new HashMap<>();
        Set<Integer> files = new HashSet<>();
        long count = 0;
        for (int row = 0; row < rows; row++) {
            Long earlier = byFile.computeIfAbsent(sample.fileOf(row), any -> new HashMap<>())
                    .putIfAbsent(keys[row], wholeRows[row]);
            int at = row;
            if ((earlier != null && earlier != wholeRows[row])
                    || key.stream().allMatch(part -> part.values().get(at) == null)) {
                count++;
                files.add(sample.fileOf(row));
            }
        }
        return new Repeats(count, rows, files.size(), byFile.size());
    }

    /** How many cells are as they were in the same key's row of the file before. */
    private long cellsKept(List<Sample.Field> key) {
        long[] keys = combined(key, folded);
        List<int[]> columns = List.copyOf(folded.values());
        Map<Integer, Map<Long, Integer>> byFile = new HashMap<>();
        IntStream.range(0, rows)
                .forEach(row -> byFile.computeIfAbsent(sample.fileOf(row), any -> new HashMap<>())
                        .put(keys[row], row));
        long kept = 0;
        for (int row = 0; row < rows; row++) {
            Integer before =
                    byFile.getOrDefault(sample.fileOf(row) - 1, Map.of()).get(keys[row]);
            for (int column = 0; before != null && column < columns.size(); column++) {
                kept += columns.get(column)[row] == columns.get(column)[before] ? 1 : 0;
            }
        }
        return kept;
    }

    private long[] combined(List<Sample.Field> some, Map<List<String>, int[]> numbers) {
        long[] hashes = new long[rows];
        for (Sample.Field field : some) {
            int[] own = requireNonNull(numbers.get(field.names()));
            Arrays.setAll(hashes, row -> (hashes[row] + own[row]) * 0x9E3779B97F4A7C15L);
        }
        return hashes;
    }

    private static int[] numbered(Sample.Field field, UnaryOperator<@Nullable Object> form) {
        Map<@Nullable Object, Integer> numbers = new HashMap<>();
        return field.values().stream()
                .mapToInt(value -> numbers.computeIfAbsent(form.apply(value), any -> numbers.size()))
                .toArray();
    }

    /** By its names, since comparing two fields compares all their values. */
    private static int indexIn(List<Sample.Field> some, Sample.Field field) {
        return some.stream().map(Sample.Field::names).toList().indexOf(field.names());
    }

    static List<Sample.Field> with(List<Sample.Field> some, List<Sample.Field> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }
}
