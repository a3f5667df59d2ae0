package io.annals.job.init;

import io.annals.connectors.files.SampleFiles;
import io.annals.connectors.formats.infer.Sample;
import io.annals.core.journal.Origin;
import io.annals.core.replay.Faults;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;

/** Reads all of some files, to see whether a key tells their rows apart, and whether its parts are spelt in several ways. */
final class KeySurvey {
    private static final int MAX_REMEMBERED_KEYS = 500_000;

    /** A way in which two spellings of one key may differ. */
    enum Spelling {
        SPACES,
        CASE,
        ZEROS;

        static Set<Spelling> between(String one, String other) {
            Set<Spelling> ways = EnumSet.noneOf(Spelling.class);
            if (!one.equals(other) && !(one.equals(one.strip()) && other.equals(other.strip()))) {
                ways.add(SPACES);
            }
            if (!one.strip().equals(other.strip())) {
                ways.add(one.strip().length() == other.strip().length() ? CASE : ZEROS);
            }
            return ways;
        }
    }

    /** One part of a key, as two files spell it. */
    record Respelling(String before, Origin beforeAt, String after, Origin afterAt) {}

    private record Seen(List<String> parts, Origin origin) {}

    private final List<Sample.Field> key;
    private final Map<List<String>, Seen> inEarlierFiles = new HashMap<>();
    private final List<Map<Spelling, Respelling>> respelt = new ArrayList<>();

    /** The ways in which two keys of one file differ, and which therefore are no mere spelling. */
    private final Set<Spelling> telling = EnumSet.noneOf(Spelling.class);

    private long rows;
    private long repeated;
    private final Repeats repeats;

    KeySurvey(FileSample sample, List<Sample.Field> key) {
        this.key = key;
        key.forEach(part -> respelt.add(new EnumMap<>(Spelling.class)));
        int files = 0;
        for (int file = 0; file < sample.files.files().size(); file++) {
            long before = repeated;
            Map<List<String>, Seen> folded = new HashMap<>();
            Map<List<String>, Integer> exact = new HashMap<>();
            sample.files.read(
                    file,
                    (names, types) -> {},
                    row -> {
                        if (!sample.noData.has(row)) {
                            add(row, exact, folded);
                        }
                    },
                    new Faults());
            if (inEarlierFiles.size() > MAX_REMEMBERED_KEYS) {
                inEarlierFiles.clear();
            }
            inEarlierFiles.putAll(folded);
            files += repeated > before ? 1 : 0;
        }
        repeats = new Repeats(repeated, rows, files, sample.files.files().size());
    }

    static String folded(String text) {
        String plain = text.strip().toLowerCase(Locale.ROOT);
        return StringUtils.isNumeric(plain) ? StringUtils.stripStart(plain, "0") + "." : plain;
    }

    Repeats repeats() {
        return repeats;
    }

    /** The ways in which a part is respelt from one file to a later one, each with an example. */
    Map<Spelling, Respelling> respellings(int part) {
        Map<Spelling, Respelling> ways = new EnumMap<>(respelt.get(part));
        ways.keySet().removeAll(telling);
        return ways;
    }

    private void add(SampleFiles.Row row, Map<List<String>, Integer> exact, Map<List<String>, Seen> inFile) {
        List<String> parts = key.stream()
                .map(part -> Objects.toString(part.in(row.fields()), ""))
                .toList();
        int whole = row.fields().toString().hashCode();
        rows++;
        boolean keyless = key.stream().allMatch(part -> part.in(row.fields()) == null);
        repeated += (keyless || exact.computeIfAbsent(parts, any -> whole) != whole) ? 1 : 0;
        if (inFile.size() > MAX_REMEMBERED_KEYS) {
            return;
        }
        List<String> folded = parts.stream().map(KeySurvey::folded).toList();
        Seen twin = inFile.put(folded, new Seen(parts, row.origin()));
        Seen earlier = inEarlierFiles.get(folded);
        for (int part = 0; part < parts.size(); part++) {
            if (twin != null) {
                telling.addAll(Spelling.between(twin.parts.get(part), parts.get(part)));
            } else if (earlier != null) {
                Respelling example =
                        new Respelling(earlier.parts.get(part), earlier.origin, parts.get(part), row.origin());
                Map<Spelling, Respelling> ways = respelt.get(part);
                Spelling.between(example.before, example.after).forEach(way -> ways.putIfAbsent(way, example));
            }
        }
    }
}
