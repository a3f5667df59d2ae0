package io.annals.job.stream;

import static java.util.Objects.requireNonNull;

import io.annals.core.timeline.Pages;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.jspecify.annotations.Nullable;

/** The current key's timeline in Flink's keyed state: one small head, and pages of the past. */
public final class TimelineState implements Pages {
    private final ValueState<byte[]> head;
    private final MapState<Long, byte[]> past;

    TimelineState(RuntimeContext context) {
        head = context.getState(new ValueStateDescriptor<>("head", BytePrimitiveArraySerializer.INSTANCE));
        past = context.getMapState(
                new MapStateDescriptor<>("past", LongSerializer.INSTANCE, BytePrimitiveArraySerializer.INSTANCE));
    }

    byte @Nullable [] head() throws IOException {
        return head.value();
    }

    public void setHead(byte[] bytes) {
        try {
            head.update(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public byte[] read(long page) {
        try {
            return requireNonNull(past.get(page));
        } catch (Exception e) {
            throw new IllegalStateException("Cannot read page " + page + " of a timeline", e);
        }
    }

    @Override
    public void write(long page, byte[] bytes) {
        try {
            past.put(page, bytes);
        } catch (Exception e) {
            throw new IllegalStateException("Cannot write page " + page + " of a timeline", e);
        }
    }
}
