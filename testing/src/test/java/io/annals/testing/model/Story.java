package io.annals.testing.model;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes random input, from few enough keys, times and values that ties, repeats and returns are common. */
public final class Story {
    private final Random random;
    private final Shape shape;
    private final int keys;
    private final int hours;
    private int changesATruncate;
    private boolean untidy;
    private boolean orderly;
    private int tables;
    private boolean firstTransaction;

    public Story(Random random, Shape shape, int keys, int hours) {
        this.random = random;
        this.shape = shape;
        this.keys = keys;
        this.hours = hours;
    }

    /** A new seed, or the one that -Dseed gives. It is printed, so that a failure can be had again. */
    public static long seed(String test) {
        long seed = Long.getLong("seed", new Random().nextLong());
        System.out.println(test + " runs with -Dseed=" + seed);
        return seed;
    }

    /** From here on, about one in so many of Debezium's events is a truncate. */
    public Story truncating(int oneIn) {
        changesATruncate = oneIn;
        return this;
    }

    /** From here on, Debezium's positions rise with time, as they do in a real log. */
    public Story orderly() {
        orderly = true;
        return this;
    }

    /** From here on, extracts may have a scope, bad rows, rows with their own times, and no optional column. */
    public Story untidy() {
        untidy = true;
        return this;
    }

    /**
     * From here on, Debezium's events name one of so many tables, and say all else that the rules go by: inserts and transactions,
     * or when they were sent. MySQL's have JSON, with and without spaces.
     */
    public Story capturing(int sourceTables) {
        tables = sourceTables;
        firstTransaction = random.nextInt(3) == 0 && !orderly;
        return this;
    }

    /** Changes in no order, some of them twice. */
    public List<Fact> changes(int count) {
        List<Fact> facts = new ArrayList<>();
        while (facts.size() < count) {
            facts.add(
                    !facts.isEmpty() && random.nextInt(10) == 0
                            ? facts.get(random.nextInt(facts.size()))
                            : tables == 0 ? change() : captured(change()));
        }
        return facts;
    }

    /**
     * A snapshot's reads, in no order. It misses about one key in so many, and has a bad read as often. They share a position that other
     * snapshots and changes may have too.
     */
    public List<Fact> snapshot(int oneIn) {
        int start = random.nextInt(hours);
        int position = position(start);
        Integer table = tables == 0 ? null : random.nextInt(tables);
        boolean postgres = shape.connector().equals("postgresql") && tables > 0;
        Integer sentAt = postgres && firstTransaction ? Integer.valueOf(random.nextInt(20)) : null;
        Integer commit = postgres && !firstTransaction ? Integer.valueOf(position / 12) : null;
        List<Integer> ids = IntStream.range(0, keys)
                .filter(id -> random.nextInt(oneIn) > 0)
                .boxed()
                .toList();
        List<Fact> reads = new ArrayList<>();
        for (int id : ids) {
            Map<String, Object> values = values();
            values.compute("u", (column, good) -> random.nextInt(2 * oneIn) == 0 ? "bad" : good);
            String bound = reads.isEmpty() ? "first" : reads.size() == ids.size() - 1 ? "last" : null;
            int time = reads.isEmpty() || orderly ? start : start + random.nextInt(2);
            reads.add(new Fact(
                    Fact.Kind.READ,
                    id,
                    time,
                    position,
                    null,
                    values,
                    null,
                    new Fact.Event(table, false, commit, sentAt, bound)));
        }
        Collections.shuffle(reads, random);
        return reads;
    }

    /** An extract of a live database, which may have missed the changes of its last hours. */
    public Step.LoadExtract liveRead() {
        Step.LoadExtract plain = extract();
        return plain.scope() != null || plain.ownTime()
                ? plain
                : new Step.LoadExtract(plain.time(), plain.rows(), null, false, plain.time() - random.nextInt(6));
    }

    /** Any step that makes sense after what the model has seen. */
    public Step step(Model model, int size) {
        List<Fact> known = model.facts();
        int choice = random.nextInt(12);
        if (choice < 4 && !shape.until()) {
            return extract();
        } else if (choice == 4) {
            return versions();
        } else if (choice == 5 && model.loads() > 0) {
            return new Step.RetractLoad(1 + random.nextInt(model.loads()));
        } else if (choice == 6 && !known.isEmpty()) {
            Fact fact = known.get(random.nextInt(known.size()));
            return new Step.RetractKey(fact.id(), fact.time());
        }
        List<Fact> facts = changes(1 + random.nextInt(size));
        return choice < 9 ? new Step.LoadChanges(facts) : new Step.Send(facts);
    }

    /** A correction that has something to correct: a span's retraction, an undo, an override or, if allowed, an erasure of a column. */
    public Step correction(Model model, boolean erasesColumns) {
        int choice = random.nextInt(10);
        if (choice < 5) {
            int from = random.nextInt(hours);
            Step.RetractSpan span = new Step.RetractSpan(
                    from,
                    from + 1 + random.nextInt(1 + hours / 3),
                    random.nextInt(3) == 0 ? random.nextInt(keys) : null,
                    random.nextInt(4) == 0 ? random.nextInt(3) : null,
                    Arrays.asList(null, null, "a", "b").get(random.nextInt(4)));
            if (model.takesAnything(span)) {
                return span;
            }
        } else if (choice < 7 && model.retractions() > 0) {
            return new Step.Undo(1 + random.nextInt(model.retractions()));
        } else if (choice == 7 && erasesColumns) {
            return new Step.EraseColumn(random.nextInt(4) == 0 ? 1 : -300);
        }
        return new Step.LoadOverride(Stream.generate(this::change)
                .filter(fact -> fact.kind() == Fact.Kind.CHANGE || fact.kind() == Fact.Kind.DELETE)
                .limit(1 + random.nextInt(4))
                .toList());
    }

    /** Extracts fall on few times, so that some restate others. */
    public Step.LoadExtract extract() {
        int time = random.nextInt(5) * hours / 5;
        List<Fact> rows = new ArrayList<>();
        for (int id = 0; id < keys; id++) {
            if (random.nextInt(4) > 0 || (id == keys - 1 && rows.isEmpty())) {
                Map<String, Object> usual = new HashMap<>(Map.of("a", "x", "b", 1, "u", 1));
                rows.add(new Fact(Fact.Kind.EXTRACTED, id, time, null, null, random.nextBoolean() ? usual : values()));
            }
        }
        return untidy ? untidy(time, rows) : new Step.LoadExtract(time, rows);
    }

    /** A key's own times are few, so that rows often repeat those of other extracts. */
    private Step.LoadExtract untidy(int time, List<Fact> tidy) {
        Integer scope = random.nextInt(4) == 0 ? random.nextInt(keys) : null;
        boolean lacksB = shape.optional() && random.nextBoolean();
        List<Fact> rows = new ArrayList<>();
        for (Fact row : tidy.stream()
                .filter(each -> scope == null || each.id() == scope)
                .toList()) {
            Map<String, Object> values = new HashMap<>(row.values());
            values.keySet().removeIf(column -> lacksB && column.equals("b"));
            values.compute("u", (column, good) -> random.nextInt(8) == 0 ? "bad" : good);
            rows.add(new Fact(
                    Fact.Kind.EXTRACTED,
                    row.id(),
                    random.nextBoolean() ? row.id() % hours : random.nextInt(hours),
                    null,
                    null,
                    values));
        }
        return new Step.LoadExtract(time, rows, scope, !shape.debezium() && random.nextInt(4) > 0);
    }

    public Step.LoadVersions versions() {
        List<Fact> rows = new ArrayList<>();
        for (int id = 0; id < keys; id++) {
            for (Integer start = random.nextInt(hours); start != null && start < hours; ) {
                Integer end = random.nextInt(4) == 0 ? null : start + random.nextInt(1 + hours / 3);
                rows.add(new Fact(Fact.Kind.CHANGE, id, start, null, end, values()));
                start = end == null ? null : end + random.nextInt(2);
            }
        }
        Collections.shuffle(rows, random);
        return new Step.LoadVersions(rows);
    }

    private Fact change() {
        int id = random.nextInt(keys);
        int time = random.nextInt(hours);
        Integer sequence = shape.debezium()
                ? Integer.valueOf(position(time))
                : random.nextInt(3) == 0 ? null : Integer.valueOf(random.nextInt(3) * 150 - 150);
        Integer server = shape.debezium() && !shape.connector().equals("postgresql")
                ? Integer.valueOf(random.nextInt(5) == 0 ? 2 : 1)
                : null;
        if (shape.debezium() && changesATruncate > 0 && random.nextInt(changesATruncate) == 0) {
            // No change has its place in the log, since then the partitions would decide between them.
            return new Fact(Fact.Kind.TRUNCATE, id, time, sequence + 1, null, null, server);
        } else if (random.nextInt(8) == 0) {
            return new Fact(Fact.Kind.DELETE, id, time, sequence, null, null, server);
        } else if (shape.debezium() && random.nextInt(6) == 0) {
            return new Fact(Fact.Kind.READ, id, time, sequence, null, values());
        }
        Map<String, Object> values = values();
        for (String column : shape.debezium() ? List.of("a") : Fact.COLUMNS) {
            if (random.nextInt(shape.partial() != null || shape.debezium() ? 2 : 20) == 0) {
                values.remove(column);
            }
        }
        Integer until = !shape.until() || random.nextInt(3) == 0 ? null : (time / 3 + 1 + random.nextInt(2)) * 3;
        return new Fact(Fact.Kind.CHANGE, id, time, sequence, until, values, server);
    }

    private int position(int time) {
        return orderly ? 24 * (3 + time) + 2 * random.nextInt(12) : 2 * (1 + time + random.nextInt(8));
    }

    private Fact captured(Fact plain) {
        boolean postgres = shape.connector().equals("postgresql");
        boolean changes = plain.kind() == Fact.Kind.CHANGE;
        Fact fact = postgres && changes && random.nextInt(4) == 0
                ? new Fact(Fact.Kind.DELETE, plain.id(), plain.time(), plain.sequence(), null, null)
                : plain;
        boolean creates = fact.kind() == Fact.Kind.CHANGE && !orderly && random.nextBoolean();
        Map<String, Object> values = fact.values() == null ? null : new HashMap<>(fact.values());
        // An insert has no placeholder. Nor does a row that changes its table, since that is a delete and an insert.
        if (values != null && (creates || (postgres && tables > 1))) {
            values.putIfAbsent("a", "x");
        }
        if (values != null && shape.connector().equals("mysql") && random.nextBoolean()) {
            values.put("a", random.nextBoolean() ? "[1, 2]" : "[1,2]");
        }
        Integer sentAt = !postgres || !firstTransaction
                ? null
                : fact.kind() == Fact.Kind.READ
                        ? Integer.valueOf(random.nextInt(20))
                        : fact.time() == 1 ? fact.sequence() : null;
        return fact.with(
                fact.time(),
                values,
                new Fact.Event(
                        random.nextInt(8) == 0 && fact.kind() == Fact.Kind.TRUNCATE ? null : random.nextInt(tables),
                        creates,
                        postgres && !firstTransaction ? fact.sequence() / 12 : null,
                        sentAt));
    }

    private Map<String, Object> values() {
        Map<String, Object> values = new HashMap<>();
        values.put("a", Arrays.asList("x", "x", "x", "x", "y", null).get(random.nextInt(6)));
        values.put("b", Arrays.asList(1, 1, 1, 1, 1, 1, -300, null).get(random.nextInt(8)));
        values.put("u", random.nextInt(3));
        return values;
    }
}
