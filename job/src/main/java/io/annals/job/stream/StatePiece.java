package io.annals.job.stream;

import io.annals.connectors.WireType;
import io.annals.core.bytes.Wire;
import io.annals.core.row.Key;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.state.api.functions.KeyedStateBootstrapFunction;

/** A key's head, or one of its pages, on its way into a savepoint. */
public record StatePiece(Key key, long page, byte[] bytes) {
    public static final long HEAD = -1;
    public static final WireType<StatePiece> TYPE =
            new WireType<>(StatePiece.class, StatePiece::write, StatePiece::read);

    private void write(DataOutput out) throws IOException {
        Wire.writeBytes(out, key.bytes());
        out.writeLong(page);
        Wire.writeBytes(out, bytes);
    }

    private static StatePiece read(DataInput in) throws IOException {
        return new StatePiece(new Key(Wire.readBytes(in)), in.readLong(), Wire.readBytes(in));
    }

    /** Puts pieces where a {@link TimelineOperator} will look for them. */
    public static final class Bootstrap extends KeyedStateBootstrapFunction<Key, StatePiece> {
        private transient TimelineState state;

        @Override
        public void open(OpenContext context) {
            state = new TimelineState(getRuntimeContext());
        }

        @Override
        public void processElement(StatePiece piece, Context context) {
            if (piece.page == HEAD) {
                state.setHead(piece.bytes);
            } else {
                state.write(piece.page, piece.bytes);
            }
        }
    }
}
