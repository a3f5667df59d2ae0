package io.annals.job.operator;

import io.annals.connectors.WireType;
import io.annals.core.bytes.Wire;
import io.annals.core.row.Key;
import java.io.IOException;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Keys in state. Savepoints name the class of its snapshot, so that may never move or be renamed. */
public final class KeySerializer extends WireType.ImmutableSerializer<Key> {
    public static final WireType<Key> TYPE = new WireType<>(Key.class, new KeySerializer());

    @Override
    public void serialize(Key key, DataOutputView out) throws IOException {
        Wire.writeBytes(out, key.bytes());
    }

    @Override
    public Key deserialize(DataInputView in) throws IOException {
        return new Key(Wire.readBytes(in));
    }

    @Override
    public TypeSerializerSnapshot<Key> snapshotConfiguration() {
        return new Format1();
    }

    /** A key's bytes behind their length. */
    public static final class Format1 extends SimpleTypeSerializerSnapshot<Key> {
        public Format1() {
            super(KeySerializer::new);
        }
    }
}
