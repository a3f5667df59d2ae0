package io.annals.job.sink;

import io.annals.job.pipeline.TableGroup;
import io.annals.job.stream.protocol.ChangeSource;
import io.annals.store.StoreSnapshot;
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
