package io.annals.testing.model;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/**
 * The rules, naively: keep everything, sort it, look one back and one ahead. It shares no code with the product.
 * A retraction simply hides, and each extract and truncate is written out in full for every key.
 */
public final class Model {
    private static final int WEEK = 7 * 24;
    private static final Pattern LAST_THREE = Pattern.compile(" \\S+ (\\S+) (\\S+)$");

    private record Heard(Fact fact, int load, int arrival, boolean overtaken) {
        Heard(Fact fact, int load, int arrival) {
            this(fact, load, arrival, false);
        }
    }

    private record Source(int table, int load) {}

    /** It hides a load, or the facts that arrived as some numbers, or one column of those. */
    private record Retraction(int load, Set<Integer> arrivals, String column, int from) {}

    private record Extract(int load, int time, List<Fact> rows, Integer scope, boolean ownTime, Integer unsettledFrom) {
        Fact rowOf(int id) {
            return rows.stream().filter(row -> row.id() == id).findAny().orElse(null);
        }
    }

    private record Point(int time, Integer until, Map<String, Object> values, boolean spaced) {}

    private final Shape shape;
    private final Set<Source> sources = new HashSet<>();
    private final List<Heard> heard = new ArrayList<>();
    /** The first and last reads of snapshots. Retracting or erasing a key leaves what they say of their snapshot. */
    private final List<Heard> bounds = new ArrayList<>();

    private final List<Extract> extracts = new ArrayList<>();
    private final Set<Integer> erased = new HashSet<>();
    private final Set<Integer> erasedValues = new HashSet<>();
    private final List<Retraction> retractions = new ArrayList<>();
    private final Set<Integer> undone = new HashSet<>();
    private int loads;
    private int arrivals;

    /** The cut-off's hour, or null. The model forgets nothing, and only its answers are {@linkplain #fromCutOff cut off}. */
    public Integer cutOff;

    /** Whether snapshot reads are placed as in formats 1 and 2. */
    private boolean earlierRules;

    /** Whether the snapshot that a first read begins has passed its survey. Unless a test says otherwise, each has. */
    public Predicate<Fact> surveyed = first -> true;

    public Model(Shape shape) {
        this.shape = shape;
    }

    /** What counts so far, for a table with other settings. */
    public Model under(Shape other) {
        Model copy = afterDrop(other);
        heard.stream().map(this::counted).filter(Objects::nonNull).forEach(copy.heard::add);
        extracts.stream().filter(each -> counts(each.load)).forEach(copy.extracts::add);
        bounds.stream().filter(each -> counts(each.load)).forEach(copy.bounds::add);
        sources.stream().filter(each -> counts(each.load)).forEach(copy.sources::add);
        copy.surveyed = surveyed;
        copy.earlierRules = earlierRules;
        return copy;
    }

    /** A new table's model, which has only this one's erasures. */
    public Model afterDrop(Shape other) {
        Model copy = new Model(other);
        copy.erased.addAll(erased);
        copy.erasedValues.addAll(erasedValues);
        return copy;
    }

    public int retractions() {
        return retractions.size();
    }

    /** Whether a span has a change, or a column of one, that still counts. */
    public boolean takesAnything(Step.RetractSpan span) {
        return heard.stream()
                .filter(each -> isIn(span, each.fact))
                .map(this::counted)
                .anyMatch(each -> each != null
                        && !each.fact.isBad()
                        && (span.column() == null || each.fact.values().containsKey(span.column())));
    }

    private boolean isIn(Step.RetractSpan span, Fact fact) {
        boolean narrowed = span.id() != null || span.u() != null || span.column() != null;
        return span.from() <= fact.time()
                && fact.time() < span.to()
                && !fact.isBad()
                && (fact.kind() == Fact.Kind.TRUNCATE
                        ? !narrowed
                        : !erased.contains(fact.id())
                                && (span.id() == null || span.id() == fact.id())
                                && (fact.values() != null
                                        ? span.u() == null
                                                || span.u().equals(fact.values().get("u"))
                                        : span.u() == null && span.column() == null));
    }

    private Stream<Retraction> inForce() {
        return IntStream.range(0, retractions.size())
                .filter(index -> !undone.contains(index + 1))
                .mapToObj(retractions::get);
    }

    private boolean counts(int load) {
        return load == 0 || inForce().noneMatch(retraction -> retraction.load == load);
    }

    /** What is left of a fact, or null. Of a snapshot's read there stays as much as of a bad one. */
    private Heard counted(Heard each) {
        List<String> columns = inForce()
                .filter(retraction -> retraction.arrivals.contains(each.arrival))
                .map(Retraction::column)
                .toList();
        boolean whole = columns.stream().anyMatch(Objects::isNull);
        if (!counts(each.load) || (whole && each.fact.kind() != Fact.Kind.READ)) {
            return null;
        } else if (columns.isEmpty()) {
            return each;
        }
        Map<String, Object> values = new HashMap<>(whole ? Map.of("u", "bad") : each.fact.values());
        columns.forEach(values::remove);
        return new Heard(each.fact.with(each.fact.time(), values, each.fact.event()), each.load, each.arrival);
    }

    private void retract(Step.RetractSpan span) {
        if (takesAnything(span)) {
            retractions.add(new Retraction(
                    0,
                    heard.stream()
                            .filter(each -> isIn(span, each.fact))
                            .map(Heard::arrival)
                            .collect(toSet()),
                    span.column(),
                    span.from()));
        }
    }

    /** An erasure destroys the value in a fact whose own b is erased. */
    private Fact censored(Fact fact) {
        if (fact.values() == null || !erasedValues.contains(fact.values().get("b"))) {
            return fact;
        }
        Map<String, Object> values = new HashMap<>(fact.values());
        values.put("a", null);
        return fact.with(fact.time(), values, fact.event());
    }

    /** The history as formats 1 and 2 had it, where a read yielded to a change of any age, and kept its rank. */
    public List<String> earlierHistory() {
        Model copy = under(shape);
        copy.earlierRules = true;
        return copy.history();
    }

    /** Whether the product takes a step, and does not refuse it for the cut-off. */
    public boolean allows(Step step) {
        int from = step instanceof Step.LoadExtract extract
                ? extracts.stream()
                        .filter(other -> other.time >= extract.time() && other.ownTime)
                        .map(other -> earliestIn(other.load))
                        .reduce(extract.time(), Math::min)
                : step instanceof Step.RetractLoad retract
                        ? earliestIn(retract.number())
                        : step instanceof Step.RetractKey retract
                                ? retract.time()
                                : step instanceof Step.RetractSpan span
                                        ? span.from()
                                        : step instanceof Step.Undo undo
                                                ? retractions.get(undo.number() - 1).from
                                                : step instanceof Step.Expire expire
                                                        ? expire.hour()
                                                        : Integer.MAX_VALUE;
        return cutOff == null || from > cutOff;
    }

    /**
     * Rows in the form of {@link #history}, with only what does not depend on arrival once there is a cut-off: the tracked values at
     * each time from then on, and the whole of each later version.
     */
    public List<String> fromCutOff(List<String> rows) {
        if (cutOff == null || shape.scd1()) {
            return rows;
        }
        String from = Fact.instant(cutOff).toString();
        return unexpired(rows).stream()
                .map(row -> {
                    Matcher last = LAST_THREE.matcher(row);
                    return last.find() && last.group(1).compareTo(from) <= 0
                            ? last.replaceFirst(" ... $2").replace(", ", ",")
                            : row;
                })
                .sorted()
                .toList();
    }

    /** Whether a step may need values that have expired, so that the history need no longer be this model's. The manual lists such steps. */
    public boolean mayNeedExpiredValues(Step step) {
        return cutOff != null
                && ((shape.where() != null
                                && changesOf(step).stream()
                                        .anyMatch(fact ->
                                                fact.time() <= cutOff + (fact.kind() == Fact.Kind.READ ? WEEK : 1)))
                        || (step instanceof Step.LoadExtract extract
                                && extract.ownTime()
                                && extract.rows().stream().anyMatch(row -> row.time() <= cutOff))
                        || (step instanceof Step.RetractSpan span && span.column() != null && shape.until())
                        || ((step instanceof Step.RetractLoad || step instanceof Step.Undo)
                                && extracts.stream()
                                        .anyMatch(extract -> extract.ownTime && earliestIn(extract.load) <= cutOff))
                        || step instanceof Step.EraseColumn);
    }

    private static List<Fact> changesOf(Step step) {
        return step instanceof Step.Send send
                ? send.facts()
                : step instanceof Step.LoadChanges load
                        ? load.facts()
                        : step instanceof Step.LoadOverride load
                                ? load.facts()
                                : step instanceof Step.LoadVersions load ? load.rows() : List.of();
    }

    /** Those rows in the form of {@link #history} that end after the cut-off. */
    public List<String> unexpired(List<String> rows) {
        return rows.stream()
                .filter(row -> cutOff == null
                        || shape.scd1()
                        || StringUtils.substringAfterLast(row, " ")
                                        .compareTo(Fact.instant(cutOff).toString())
                                > 0)
                .toList();
    }

    private int earliestIn(int load) {
        Stream<Integer> ofExtracts = extracts.stream()
                .filter(extract -> extract.load == load)
                .flatMap(extract -> Stream.concat(
                        Stream.of(extract.time), extract.rows.stream().map(Fact::time)));
        return Stream.concat(heard.stream().filter(each -> each.load == load).map(each -> each.fact.time()), ofExtracts)
                .reduce(Integer.MAX_VALUE, Math::min);
    }

    public int loads() {
        return loads;
    }

    public List<Fact> facts() {
        return under(shape).heard.stream()
                .map(Heard::fact)
                .filter(fact -> fact.kind() != Fact.Kind.TRUNCATE && !fact.isBad() && !erased.contains(fact.id()))
                .toList();
    }

    public void apply(Step step) {
        if (step instanceof Step.Send send) {
            hear(send.facts(), 0);
        } else if (step instanceof Step.LoadChanges load) {
            hear(load.facts(), ++loads);
        } else if (step instanceof Step.LoadOverride load) {
            hear(
                    load.facts().stream()
                            .map(fact -> new Fact(
                                    Fact.Kind.OVERRIDE,
                                    fact.id(),
                                    fact.time(),
                                    fact.sequence(),
                                    fact.until(),
                                    fact.values()))
                            .toList(),
                    ++loads);
        } else if (step instanceof Step.LoadExtract extract) {
            extracts.add(new Extract(
                    ++loads,
                    extract.time(),
                    extract.rows().stream().filter(row -> passes(row.values())).toList(),
                    extract.scope(),
                    extract.ownTime(),
                    extract.unsettledFrom()));
        } else if (step instanceof Step.LoadVersions versions) {
            loads++;
            for (Fact version : versions.rows()) {
                if (!Objects.equals(version.until(), version.time())) {
                    heard.add(new Heard(
                            passes(version.values())
                                    ? new Fact(
                                            Fact.Kind.CHANGE,
                                            version.id(),
                                            version.time(),
                                            null,
                                            null,
                                            version.values())
                                    : new Fact(Fact.Kind.VERSION_END, version.id(), version.time(), null, null, null),
                            loads,
                            arrivals++));
                    if (version.until() != null && passes(version.values())) {
                        heard.add(new Heard(
                                new Fact(Fact.Kind.VERSION_END, version.id(), version.until(), null, null, null),
                                loads,
                                arrivals++));
                    }
                }
            }
        } else if (step instanceof Step.RetractLoad retract && counts(retract.number())) {
            retractions.add(new Retraction(retract.number(), Set.of(), null, earliestIn(retract.number())));
        } else if (step instanceof Step.RetractKey retract) {
            retract(new Step.RetractSpan(retract.time(), retract.time() + 1, retract.id(), null, null));
        } else if (step instanceof Step.RetractSpan span) {
            retract(span);
        } else if (step instanceof Step.Undo undo) {
            undone.add(undo.number());
        } else if (step instanceof Step.Expire expire) {
            cutOff = expire.hour();
        } else if (step instanceof Step.Erase erase) {
            erased.add(erase.id());
        } else if (step instanceof Step.EraseWhere erase) {
            Stream.concat(heard.stream().map(Heard::fact), extracts.stream().flatMap(extract -> extract.rows.stream()))
                    .filter(fact -> fact.values() != null
                            && !fact.isBad()
                            && Objects.equals(fact.values().get("b"), erase.b()))
                    .forEach(fact -> erased.add(fact.id()));
        } else if (step instanceof Step.EraseColumn erase) {
            erasedValues.add(erase.b());
        }
        if (!erasedValues.isEmpty()) {
            heard.replaceAll(each -> new Heard(censored(each.fact), each.load, each.arrival));
            extracts.replaceAll(each -> new Extract(
                    each.load,
                    each.time,
                    each.rows.stream().map(this::censored).toList(),
                    each.scope,
                    each.ownTime,
                    each.unsettledFrom));
        }
    }

    /** The rows as "id a b u from to", or without the times for scd 1, sorted as text. */
    public List<String> history() {
        return under(shape).versions();
    }

    private List<String> versions() {
        Map<Integer, List<Heard>> byKey = new TreeMap<>();
        List<Heard> truncates = heard.stream()
                .filter(each -> each.fact.kind() == Fact.Kind.TRUNCATE)
                .toList();
        heard.stream()
                .filter(each -> each.fact.kind() != Fact.Kind.TRUNCATE)
                .forEach(each -> byKey.computeIfAbsent(each.fact.id(), id -> new ArrayList<>())
                        .add(each));
        extracts.forEach(extract -> extract.rows.forEach(row -> byKey.putIfAbsent(row.id(), new ArrayList<>())));
        byKey.keySet().removeAll(erased);
        byKey.values().forEach(own -> own.addAll(truncates));
        List<String> rows = new ArrayList<>();
        byKey.forEach((id, own) -> addVersions(id, points(effective(sorted(id, own))), rows));
        Collections.sort(rows);
        return rows;
    }

    /** A row of {@code show --output json} in the form of {@link #history}. */
    public static String row(JsonNode shown) {
        return Stream.of("id", "a", "b", "u", "valid_from", "valid_to")
                .filter(shown::has)
                .map(column -> shown.get(column).asText())
                .collect(joining(" "));
    }

    private void hear(List<Fact> facts, int load) {
        for (Fact fact : facts) {
            Map<String, Object> values = fact.values() == null ? null : new HashMap<>(fact.values());
            if (values != null && "null-or-absent".equals(shape.partial())) {
                values.values().removeIf(Objects::isNull);
            } else if (values != null && shape.partial() == null && !shape.debezium()) {
                Fact.COLUMNS.stream()
                        .filter(column -> !shape.optional() || !column.equals("b"))
                        .forEach(column -> values.putIfAbsent(column, null));
            }
            heard.add(new Heard(tested(fact.with(fact.time(), values, fact.event())), load, arrivals++));
            if (fact.event().bound() != null) {
                bounds.add(new Heard(fact, load, arrivals));
            }
            if (fact.event().table() != null) {
                sources.add(new Source(fact.event().table(), load));
            }
        }
    }

    private boolean passes(Map<String, Object> values) {
        Object a = values.get("a");
        return shape.where() == null || (a == null ? shape.where().contains("DISTINCT") : !a.equals("y"));
    }

    /** A row that fails the filter is a delete. In Debezium's events, a value of a that is left out is a placeholder, and so is not null. */
    private Fact tested(Fact fact) {
        if (shape.where() == null || fact.values() == null) {
            return fact;
        } else if (!fact.values().containsKey("a")) {
            boolean mayBeNull = !shape.debezium() && passes(fact.values());
            return fact.with(
                    fact.time(),
                    fact.values(),
                    fact.event().with(mayBeNull ? Fact.Verdict.NEEDS_NO_FAILURE : Fact.Verdict.NEEDS_A_ROW));
        }
        return passes(fact.values())
                ? fact
                : new Fact(
                        fact.kind() == Fact.Kind.CHANGE ? Fact.Kind.DELETE : fact.kind(),
                        fact.id(),
                        fact.time(),
                        fact.sequence(),
                        null,
                        null,
                        fact.server(),
                        fact.event().with(Fact.Verdict.FAILED));
    }

    /** A delete for each whole snapshot that has not read a key, unless the key has an earlier change that follows it in the log. */
    private List<Heard> absences(List<Heard> own) {
        List<Heard> absences = new ArrayList<>();
        Set<List<Integer>> seen = new HashSet<>();
        List<Heard> firsts = bounds.stream()
                .filter(each ->
                        shape.completeSnapshots() && each.fact.event().bound().equals("first"))
                .toList();
        for (Heard each : firsts) {
            Fact first = each.fact;
            Predicate<Fact> isOwnRead =
                    fact -> fact.kind() == Fact.Kind.READ && fact.sequence().equals(first.sequence());
            boolean whole = bounds.stream()
                    .map(Heard::fact)
                    .anyMatch(last -> last.event().bound().equals("last")
                            && isOwnRead.test(last)
                            && last.time() >= first.time()
                            && Objects.equals(
                                    last.event().table(), first.event().table()));
            boolean spared = own.stream()
                    .map(Heard::fact)
                    .anyMatch(fact -> isOwnRead.test(fact)
                            ? Math.abs(fact.time() - first.time()) <= WEEK
                            : fact.kind() != Fact.Kind.TRUNCATE && fact.time() < first.time() && follows(fact, first));
            if (seen.add(Arrays.asList(first.event().table(), first.sequence(), first.time()))
                    && whole
                    && !spared
                    && surveyed.test(first)) {
                absences.add(new Heard(
                        new Fact(Fact.Kind.ABSENCE, 0, first.time(), first.sequence(), null, null, null, first.event()),
                        0,
                        0));
            }
        }
        return absences;
    }

    /** Whether a read of a live database at some time may have missed one of a key's changes. */
    private boolean isUnsettled(int time, List<Heard> own) {
        return extracts.stream()
                .filter(extract -> extract.time == time && extract.unsettledFrom != null && !isReplaced(extract))
                .anyMatch(extract -> own.stream()
                        .map(Heard::fact)
                        .anyMatch(fact -> (fact.kind() == Fact.Kind.CHANGE || fact.kind() == Fact.Kind.DELETE)
                                && extract.unsettledFrom <= fact.time()
                                && fact.time() <= time));
    }

    private boolean isReplaced(Extract extract) {
        return extracts.stream()
                .anyMatch(other -> other.load > extract.load
                        && other.time == extract.time
                        && Objects.equals(other.scope, extract.scope));
    }

    private List<Fact> sorted(int id, List<Heard> withBad) {
        List<Heard> own = withBad.stream().filter(each -> !each.fact.isBad()).toList();
        List<Heard> all = new ArrayList<>(absences(withBad));
        for (Heard each : own) {
            Fact fact = each.fact;
            int time = fact.time();
            for (Heard other : fact.kind() == Fact.Kind.READ ? own : List.<Heard>of()) {
                if (follows(other.fact, fact)) {
                    time = Math.min(time, other.fact.time());
                }
            }
            for (Heard other : fact.server() != null ? own : List.<Heard>of()) {
                if (fact.server().equals(other.fact.server())
                        && other.fact.sequence() > fact.sequence()
                        && other.fact.time() >= fact.time() - 1
                        && !isRestoredBetween(other.fact, fact)) {
                    time = Math.min(time, other.fact.time());
                }
            }
            all.add(new Heard(
                    fact.with(time, fact.values(), fact.event()),
                    each.load,
                    each.arrival,
                    fact.kind() == Fact.Kind.READ && time < fact.time() && !earlierRules));
        }
        extracted(id).stream()
                .filter(fact -> fact.kind() != Fact.Kind.EXTRACTED || !isUnsettled(fact.time(), own))
                .forEach(fact -> all.add(new Heard(fact, 0, 0)));
        all.sort(Comparator.<Heard>comparingInt(each -> each.fact.time())
                .thenComparing(each -> each.fact.kind() == Fact.Kind.OVERRIDE ? each.load : 0)
                .thenComparing(each -> each.fact.kind() == Fact.Kind.EXTRACTED)
                .thenComparing(each -> each.fact.kind() != Fact.Kind.VERSION_END)
                .thenComparing(each -> !each.overtaken)
                .thenComparing(each -> each.fact.kind() != Fact.Kind.OWN_TIME)
                .thenComparing(each -> each.fact.sequence(), Comparator.nullsFirst(Comparator.naturalOrder()))
                .thenComparing(each -> each.fact.kind() != Fact.Kind.READ && each.fact.kind() != Fact.Kind.ABSENCE)
                .thenComparing(Heard::arrival));
        return all.stream().map(Heard::fact).toList();
    }

    /** Whether a change follows a snapshot read in the log, as far as that can be told. */
    private boolean follows(Fact change, Fact read) {
        if (change.kind() == Fact.Kind.READ || change.kind() == Fact.Kind.OVERRIDE || change.sequence() == null) {
            return false;
        }
        Fact.Event own = change.event();
        Fact.Event other = read.event();
        boolean ofOtherTable = change.kind() == Fact.Kind.TRUNCATE
                && own.table() != null
                && other.table() != null
                && !own.table().equals(other.table());
        boolean sentLater = own.sentAt() != null && other.sentAt() != null && own.sentAt() >= other.sentAt();
        return (change.sequence() >= read.sequence() || sentLater)
                && !ofOtherTable
                && (earlierRules || change.time() >= read.time() - WEEK)
                && !isRestoredBetween(change, read);
    }

    private boolean isRestoredBetween(Fact earlier, Fact later) {
        return shape.restores().stream().anyMatch(hour -> earlier.time() < hour && hour <= later.time());
    }

    /** Leaves out the truncates of other tables than the key's, the deletes that leave a row with the key, and the updates of a key that is outside the filter. */
    private List<Fact> effective(List<Fact> facts) {
        boolean several = sources.stream().map(Source::table).distinct().count() > 1;
        List<Fact> kept = new ArrayList<>();
        List<Fact> transaction = new ArrayList<>();
        boolean existed = false;
        boolean failed = false;
        Integer table = null;
        for (Fact fact : facts) {
            Integer own = fact.event().table();
            boolean ofAllKeys = fact.kind() == Fact.Kind.TRUNCATE || fact.kind() == Fact.Kind.ABSENCE;
            if (ofAllKeys && own != null && (table == null ? several : !table.equals(own))) {
                continue;
            }
            table = own == null || ofAllKeys ? table : own;
            if (transaction.isEmpty() || !shareTransaction(transaction.get(0), fact)) {
                transaction.clear();
                existed = !kept.isEmpty() && kept.get(kept.size() - 1).values() != null;
            }
            transaction.add(fact);
            long rows = (existed ? 1 : 0)
                    + positions(transaction, each -> each.event().creates() && "postgresql".equals(shape.connector()))
                    - positions(transaction, each -> each.kind() == Fact.Kind.DELETE);
            Fact.Verdict verdict = fact.event().verdict();
            boolean hasRow = !kept.isEmpty() && kept.get(kept.size() - 1).values() != null;
            boolean outside = (verdict == Fact.Verdict.NEEDS_A_ROW && !hasRow)
                    || (verdict == Fact.Verdict.NEEDS_NO_FAILURE && failed);
            if (!outside && (fact.kind() != Fact.Kind.DELETE || rows <= 0)) {
                kept.add(fact);
                boolean ofExtract = fact.kind() == Fact.Kind.EXTRACTED || fact.kind() == Fact.Kind.OWN_TIME;
                failed = (fact.values() == null && (ofAllKeys || ofExtract)) ? failed : verdict == Fact.Verdict.FAILED;
            }
        }
        return kept;
    }

    private static boolean shareTransaction(Fact one, Fact other) {
        return Stream.of(one, other)
                        .allMatch(fact -> fact.sequence() != null
                                && (fact.kind() == Fact.Kind.CHANGE || fact.kind() == Fact.Kind.DELETE))
                && one.time() == other.time()
                && Objects.equals(one.event().commit(), other.event().commit());
    }

    private static long positions(List<Fact> facts, Predicate<Fact> which) {
        return facts.stream().filter(which).map(Fact::sequence).distinct().count();
    }

    /** What the extracts that speak of a key come to. */
    private List<Fact> extracted(int id) {
        TreeMap<Integer, Extract> byTime = new TreeMap<>();
        for (Extract extract : extracts) {
            boolean bad = extract.rowOf(id) != null && extract.rowOf(id).isBad();
            if (!isReplaced(extract) && !bad && (extract.scope == null || extract.scope == id)) {
                byTime.put(extract.time, extract);
            }
        }
        List<Fact> facts = new ArrayList<>();
        Map<Integer, Integer> rowsCountAt = new HashMap<>();
        int counted = Integer.MIN_VALUE;
        Extract before = null;
        for (Extract extract : byTime.values()) {
            Fact row = extract.rowOf(id);
            Fact earlier = before == null ? null : before.rowOf(id);
            if (!extract.ownTime) {
                counted = extract.time;
                facts.add(
                        new Fact(Fact.Kind.EXTRACTED, id, extract.time, null, null, row == null ? null : row.values()));
            } else if (row == null && earlier != null) {
                counted = extract.time;
            } else if (row != null && !(row.equals(earlier) && before.ownTime)) {
                Integer next = byTime.higherKey(extract.time);
                counted = row.time() > counted && (next == null || row.time() < next) ? row.time() : extract.time;
                rowsCountAt.put(extract.time, counted);
                facts.add(new Fact(Fact.Kind.OWN_TIME, id, counted, null, null, row.values()));
            }
            before = extract;
        }
        byTime.values().stream()
                .filter(extract -> extract.ownTime
                        && extract.rowOf(id) == null
                        && rowsCountAt.entrySet().stream()
                                .noneMatch(row -> row.getKey() > extract.time && row.getValue() <= extract.time))
                .forEach(extract -> facts.add(new Fact(Fact.Kind.OWN_TIME, id, extract.time, null, null, null)));
        return facts;
    }

    private List<Point> points(List<Fact> facts) {
        TreeMap<Integer, Point> lastAtEachInstant = new TreeMap<>();
        Map<String, Object> before = null;
        for (Fact fact : facts) {
            Map<String, Object> values = null;
            if (fact.values() != null) {
                values = new HashMap<>(before == null ? Map.of() : before);
                values.putAll(fact.values());
                if (erasedValues.contains(values.get("b"))) {
                    values.put("a", null);
                }
            }
            lastAtEachInstant.put(
                    fact.time(),
                    new Point(
                            fact.time(),
                            fact.until(),
                            values,
                            fact.kind() == Fact.Kind.READ && "mysql".equals(shape.connector())));
            before = values;
        }
        return List.copyOf(lastAtEachInstant.values());
    }

    private void addVersions(int id, List<Point> points, List<String> rows) {
        Point first = null;
        int earlierKeys = rows.size();
        for (int i = 0; i < points.size(); i++) {
            Point point = points.get(i);
            Point next = i + 1 < points.size() ? points.get(i + 1) : null;
            first = i > 0 && continues(points.get(i - 1), point) ? first : point;
            if (point.values == null || (next != null && continues(point, next))) {
                continue;
            }
            Integer end = Stream.of(point.until, next == null ? null : next.time)
                    .filter(Objects::nonNull)
                    .min(Integer::compare)
                    .orElse(null);
            Map<String, Object> values = (shape.latest() ? point : first).values;
            String row = id + " " + values.get("a") + " " + values.get("b") + " " + values.get("u");
            if (!shape.scd1()) {
                int start = rows.size() == earlierKeys && shape.firstFrom() != null
                        ? Math.min(first.time, shape.firstFrom())
                        : first.time;
                rows.add(row + " " + Fact.instant(start) + " " + (end == null ? null : Fact.instant(end)));
            } else if (end == null) {
                rows.add(row);
            }
        }
    }

    private boolean continues(Point before, Point point) {
        return before.values != null
                && point.values != null
                && (before.until == null || before.until >= point.time)
                && (!shape.trackUntil() || Objects.equals(before.until, point.until))
                && Objects.equals(compared(before, point), compared(point, before))
                && Objects.equals(before.values.get("b"), point.values.get("b"));
    }

    /** A point's value of a, as it is compared with that of its neighbour. */
    private static Object compared(Point point, Point neighbour) {
        return point.spaced != neighbour.spaced && point.values.get("a") instanceof String text
                ? text.replace(" ", "")
                : point.values.get("a");
    }
}
