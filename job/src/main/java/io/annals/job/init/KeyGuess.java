package io.annals.job.init;

import io.annals.connectors.files.FileSample;
import io.annals.connectors.formats.infer.Sample;
import io.annals.core.Json;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Guesses a sample's key. Without a time, it must tell the rows of each file apart. */
record KeyGuess(Sample sample, @Nullable FileSample files, List<Sample.Field> fields) {
    private static final String WITH_TIME = ": it is unique only together with the time";

    /** The fields, and what to add to the mark of a guess. */
    record Guess(List<Sample.Field> key, String remark) {}

    /** With a time, the rows may be changes, of which a key has several. */
    Optional<Guess> guess(Sample.@Nullable Field time, boolean changes) {
        List<Sample.Field> candidates = fields.stream()
                .filter(field -> field.canBeKey() && !isFraction(field) && !field.equals(time))
                .sorted(Comparator.comparingInt(KeyGuess::rank))
                .toList();
        List<List<Sample.Field>> keys = Stream.concat(
                        candidates.stream().map(List::of),
                        IntStream.rangeClosed(2, candidates.size()).mapToObj(size -> candidates.subList(0, size)))
                .toList();
        Sample.Field likeliest = candidates.isEmpty() || rank(candidates.get(0)) == 2 ? null : candidates.get(0);
        if (changes && !candidates.isEmpty()) {
            return Optional.of(new Guess(keys.get(0), ""));
        } else if (time != null
                && likeliest != null
                && !isUnique(List.of(likeliest))
                && isUnique(List.of(likeliest, time))) {
            return Optional.of(new Guess(List.of(likeliest), WITH_TIME));
        }
        for (List<Sample.Field> key : keys) {
            if (isUnique(key)) {
                String remark = likeliest == null || key.contains(likeliest)
                        ? ""
                        : ", but " + Json.write(likeliest.name())
                                + " is likelier if the rows are changes, and not an extract";
                return Optional.of(new Guess(key, remark));
            }
        }
        for (List<Sample.Field> key : keys) {
            if (time != null
                    && isUnique(Stream.concat(key.stream(), Stream.of(time)).toList())) {
                return Optional.of(new Guess(key, WITH_TIME));
            }
        }
        boolean timeIsKey = time != null && time.canBeKey() && isUnique(List.of(time));
        return timeIsKey ? Optional.of(new Guess(List.of(time), "")) : Optional.empty();
    }

    /** The sample is asked first, since that costs no reading. */
    private boolean isUnique(List<Sample.Field> key) {
        return distinctRows(key) == distinctRows(fields)
                && (files == null
                        || files.isUnique(key.stream().map(Sample.Field::names).toList()));
    }

    private long distinctRows(List<Sample.Field> some) {
        return IntStream.range(0, some.get(0).values().size())
                .mapToObj(row -> List.of(
                        sample.fileOf(row),
                        some.stream().map(field -> field.values().get(row)).toList()))
                .distinct()
                .count();
    }

    private static int rank(Sample.Field field) {
        String name = field.name().strip();
        return name.equalsIgnoreCase("id") ? 0 : name.matches("(?is).*(id|key)") ? 1 : 2;
    }

    /** An amount may tell a sample's rows apart, but only by chance. */
    private static boolean isFraction(Sample.Field field) {
        return field.values().stream()
                .anyMatch(value -> value instanceof BigDecimal number
                        && number.stripTrailingZeros().scale() > 0);
    }
}
