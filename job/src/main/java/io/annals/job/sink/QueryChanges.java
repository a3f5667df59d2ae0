package io.annals.job.sink;

import io.annals.core.journal.SourceTable;
import io.annals.core.source.Offsets;
import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.ChangeSource;
import io.annals.job.stream.protocol.Horizon;
import io.annals.store.StoreSnapshot;
import io.annals.store.catalog.CompleteThrough;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The query in front of a sink. It feeds one table, and has no offsets that the job could set. */
record QueryChanges(TableGroup group) implements ChangeSource {
    @Override
    public boolean isBounded() {
        return false;
    }

    @Override
    public Session open() {
        Iterator<Discovery> once = List.of(
                        new Discovery(List.of(group.locate(group.table().name())), Map.of()))
                .iterator();
        return new Session() {
            private Optional<Horizon> horizon = Optional.empty();

            /** The rows from before a watermark are part of the next checkpoint, so there are no offsets to wait for. */
            @Override
            public void onWatermark(long time) {
                horizon = Optional.of(new Horizon(new CompleteThrough(time, false), Offsets.NONE, Offsets.NONE));
            }

            @Override
            public Optional<Horizon> horizon(String table, List<SourceTable> sources) {
                return horizon;
            }

            @Override
            public List<Discovery> discover() {
                return once.hasNext() ? List.of(once.next()) : List.of();
            }

            @Override
            public Optional<Position> position(StoreSnapshot tables) {
                return Optional.empty();
            }

            @Override
            public void close() {}
        };
    }
}
