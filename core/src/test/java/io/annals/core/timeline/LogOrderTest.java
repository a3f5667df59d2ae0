package io.annals.core.timeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.annals.core.Examples;
import io.annals.core.journal.ChangeEntry;
import io.annals.core.journal.ControlEntries;
import io.annals.core.replay.NetEdits;
import io.annals.core.row.CellCodec;
import io.annals.core.row.Cells;
import io.annals.core.row.Key;
import io.annals.core.row.RowBuilder;
import io.annals.core.state.Pages;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A log's order against time, on a finer clock than the model's, so that an hour spans several changes. */
class LogOrderTest {
    private static final long TICK = Change.Logged.MAX_SHIFT / 4;
    private static final Rules RULES = Rules.of(new ControlEntries(Examples.table(), List.of()));

    private record Event(int id, int server, int position, long time) {
        Change change() {
            RowBuilder row = new RowBuilder();
            row.add(id);
            return new Change(
                    Change.Kind.PLAIN,
                    Version.OPEN,
                    new byte[] {(byte) position},
                    new byte[] {(byte) id},
                    row.build(),
                    new Change.Logged(new byte[] {(byte) server}, time),
                    null,
                    ChangeEntry.Mark.NONE);
        }

        boolean precedesInLog(Event other) {
            return server == other.server && position < other.position;
        }
    }

    private static final class StoredTimeline implements Pages {
        final Map<Long, byte[]> pages = new HashMap<>();
        final NetEdits edits = new NetEdits();
        byte[] head;
        boolean warned;
        int pageReads;

        void apply(Event event) {
            Timeline timeline = new Timeline(Key.NONE, RULES, head, this);
            timeline.apply(event.time, event.change(), edits);
            warned |= timeline.logRanBackTooFar();
            head = timeline.save();
        }

        Map<Long, Integer> idsByStart() {
            Map<Long, Integer> ids = new TreeMap<>();
            for (Edit edit = edits.poll(); edit != null; edit = edits.poll()) {
                ids.put(edit.start(), (int)
                        CellCodec.number(Cells.at(edit.after().row(), 0)));
            }
            return ids;
        }

        @Override
        public byte[] read(long page) {
            pageReads++;
            return pages.get(page);
        }

        @Override
        public void remove(long page) {
            pages.remove(page);
        }

        @Override
        public void write(long page, byte[] bytes) {
            pages.put(page, bytes);
        }
    }

    @Test
    void aChangeCountsAtTheEarliestTimeOfThoseAfterItInItsLogInAnyOrderOfArrival() {
        Random random = Examples.random("log order");
        for (int round = 0; round < 4000; round++) {
            int spread = 1 + random.nextInt(12);
            int servers = 1 + random.nextInt(2);
            List<Event> events = new ArrayList<>();
            for (int id = random.nextInt(round % 20 == 0 ? 120 : 14); id >= 0; id--) {
                int position = random.nextInt(round % 20 == 0 ? 120 : 12);
                events.add(
                        new Event(id, random.nextInt(servers), position, (position + random.nextInt(spread)) * TICK));
            }
            Collections.shuffle(events, random);
            StoredTimeline timeline = new StoredTimeline();
            events.forEach(timeline::apply);

            Map<Long, Integer> expected = new TreeMap<>();
            events.stream()
                    .sorted(Comparator.comparingInt(Event::position).thenComparingInt(Event::id))
                    .forEach(event -> expected.put(countsAt(event, events), event.id));
            assertThat(timeline.idsByStart()).as("%s", events).isEqualTo(expected);
            boolean tooFar = events.stream()
                    .anyMatch(event -> events.stream()
                            .anyMatch(later -> event.precedesInLog(later) && later.time < event.time - 4 * TICK));
            assertThat(tooFar || !timeline.warned)
                    .as("no false warning for %s", events)
                    .isTrue();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anInversionOfOverAnHourIsLeftToTimeAndGetsAWarning(boolean inLogOrder) {
        List<Event> events = Arrays.asList(new Event(1, 0, 1, 50 * TICK), new Event(2, 0, 2, 10 * TICK));
        if (!inLogOrder) {
            Collections.reverse(events);
        }
        StoredTimeline timeline = new StoredTimeline();
        events.forEach(timeline::apply);
        assertThat(timeline.idsByStart()).isEqualTo(Map.of(10 * TICK, 2, 50 * TICK, 1));
        assertThat(timeline.warned).isTrue();
    }

    @Test
    void afterAFailoverAChangeInOrderDoesNotSearchTheLastHours() {
        StoredTimeline timeline = new StoredTimeline();
        timeline.apply(new Event(0, 1, 200, 0));
        int changes = 10_000;
        for (int second = 1; second <= changes; second++) {
            timeline.apply(new Event(second % 2, 2, second / 100, second * 1_000_000L));
        }
        assertThat(timeline.pageReads).isLessThan(changes);
    }

    private static long countsAt(Event event, List<Event> all) {
        return all.stream()
                .filter(later -> event.precedesInLog(later) && later.time >= event.time - 4 * TICK)
                .mapToLong(Event::time)
                .reduce(event.time, Math::min);
    }
}
