package io.annals.testing.benchmark;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Comparator;
import java.util.Locale;
import java.util.PriorityQueue;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * The benchmark's events: ten fields, keys drawn evenly, 10 ms apart, in time order. Half of the events for a key
 * that has been seen change nothing.
 */
final class Events {
    static final String COLUMNS = "columns: {id: BIGINT, name: STRING, email: STRING, city: STRING, segment: STRING,"
            + " balance: 'DECIMAL(12, 2)', score: INT, active: BOOLEAN, born: DATE}, key: [id], open-end: null";
    static final String DELETES = "defaults: {delete-when: {op: [D]}}";
    static final String HEADER = "id,name,email,city,segment,balance,score,active,born";

    private static final long START = Instant.parse("2026-01-01T00:00:00Z").toEpochMilli();
    private static final long STEP_MILLIS = 10;
    private static final DateTimeFormatter MILLIS =
            DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'").withZone(ZoneOffset.UTC);
    private static final String[] GIVEN =
            "Amber Birch Cedar Clover Dahlia Fern Hazel Heather Iris Juniper Laurel Magnolia Olive Rowan Sage Willow"
                    .split(" ");
    private static final String[] FAMILY =
            "Basalt Chalk Copper Feldspar Flint Garnet Granite Jasper Limestone Marble Obsidian Onyx Quartz Shale Slate Topaz"
                    .split(" ");
    private static final String[] CITIES =
            ("Accra Adelaide Ankara Athens Bergen Bordeaux Brisbane Calgary Cordoba Dakar Denver Durban Geneva Glasgow Hanoi"
                            + " Havana Kampala Krakow Kyoto Leipzig Malaga Mombasa Montreal Naples Osaka Porto Quito Riga Santiago Tallinn Utrecht Valencia")
                    .split(" ");
    private static final String[] SEGMENTS = "household retail wholesale government nonprofit".split(" ");

    private final SplittableRandom random = new SplittableRandom(2);
    private final int[] revisions;
    private long count;
    private long start = START;
    private long step = STEP_MILLIS;

    /** An event, and what is needed to send it. */
    record Event(int id, int revision, long millis, String json) {}

    /** What stands for a key's number in the events. */
    enum Keys {
        NUMBERS(""),
        UUIDS("-uuid");

        /** For the names of parts and topics. */
        final String suffix;

        Keys(String suffix) {
            this.suffix = suffix;
        }

        String columns() {
            return this == NUMBERS ? COLUMNS : COLUMNS.replace("id: BIGINT", "id: STRING");
        }

        String text(int id) {
            SplittableRandom bits = new SplittableRandom(~id);
            return this == NUMBERS ? "" + id : new UUID(bits.nextLong(), bits.nextLong()).toString();
        }

        Event of(Event event) {
            return this == NUMBERS
                    ? event
                    : new Event(
                            event.id,
                            event.revision,
                            event.millis,
                            "{\"id\":\"" + text(event.id) + '"' + event.json.substring(event.json.indexOf(',')));
        }
    }

    Events(int keys) {
        revisions = new int[keys];
    }

    /** As many events as the benchmark has then span the three years before. */
    static Events overThreeYears(int keys) {
        return spaced(keys, Duration.ofDays(3 * 365).dividedBy(Bench.EVENTS), Bench.EVENTS);
    }

    /** So many events, each a step after the last, end where the usual stream begins. */
    static Events spaced(int keys, Duration step, long count) {
        Events events = new Events(keys);
        events.step = step.toMillis();
        events.start -= events.step * count;
        return events;
    }

    /** The time of the next event. */
    Instant now() {
        return Instant.ofEpochMilli(start + step * count);
    }

    /** An event with new values, for any key and any time so far. */
    Event ofAnyAge() {
        return event(
                random.nextInt(revisions.length),
                1_000_000 + random.nextInt(1000),
                start + random.nextLong(step * count));
    }

    /** It needs {@link #DELETES} among the table's settings. */
    static Event delete(int id, long millis) {
        return new Event(
                id,
                0,
                millis,
                "{\"id\":" + id + ",\"ts\":\"" + MILLIS.format(Instant.ofEpochMilli(millis)) + "\",\"op\":\"D\"}");
    }

    /** The time of an event of the usual stream, by its place. */
    static long millis(long index) {
        return START + STEP_MILLIS * index;
    }

    Event next() {
        int id = random.nextInt(revisions.length);
        if (revisions[id] == 0 || random.nextBoolean()) {
            revisions[id]++;
        }
        return event(id, revisions[id], start + step * count++);
    }

    /** How many versions the events so far make. */
    long versions() {
        return IntStream.of(revisions).asLongStream().sum();
    }

    static Event event(int id, int revision, long millis) {
        String[] row = row(id, revision);
        return new Event(
                id,
                revision,
                millis,
                "{\"id\":" + id + ",\"ts\":\"" + MILLIS.format(Instant.ofEpochMilli(millis)) + "\",\"name\":\"" + row[1]
                        + "\",\"email\":\"" + row[2] + "\",\"city\":\"" + row[3] + "\",\"segment\":\"" + row[4]
                        + "\",\"balance\":" + row[5]
                        + ",\"score\":" + row[6] + ",\"active\":" + row[7] + ",\"born\":\"" + row[8] + "\"}");
    }

    /** A key's values at a revision. The score differs from one revision to the next. */
    static String[] row(int id, int revision) {
        SplittableRandom lasting = new SplittableRandom(id);
        SplittableRandom changing = new SplittableRandom(((long) revision << 32) + id);
        String name = GIVEN[lasting.nextInt(GIVEN.length)] + " " + FAMILY[lasting.nextInt(FAMILY.length)];
        return new String[] {
            "" + id,
            name,
            name.toLowerCase(Locale.ROOT).replace(' ', '.') + id + "@example.com",
            CITIES[changing.nextInt(CITIES.length)],
            SEGMENTS[changing.nextInt(SEGMENTS.length)],
            BigDecimal.valueOf(changing.nextInt(10_000_000), 2).toPlainString(),
            "" + (lasting.nextInt(1000) + 37L * revision) % 1000,
            "" + (changing.nextInt(10) > 0),
            LocalDate.of(1950, 1, 1).plusDays(lasting.nextInt(20_000)).toString()
        };
    }

    /** The next events. With a share that is late, each of those arrives at a random place between its own and the end. */
    void emit(long events, double lateShare, Consumer<Event> out) {
        record Held(long due, Event event) {}
        SplittableRandom delays = new SplittableRandom(3);
        PriorityQueue<Held> held = new PriorityQueue<>(Comparator.comparingLong(Held::due));
        for (long position = 0; position < events; position++) {
            Event event = next();
            if (delays.nextDouble() < lateShare) {
                held.add(new Held(delays.nextLong(position, events), event));
            } else {
                out.accept(event);
            }
            while (!held.isEmpty() && held.peek().due <= position) {
                out.accept(held.poll().event);
            }
        }
    }
}
