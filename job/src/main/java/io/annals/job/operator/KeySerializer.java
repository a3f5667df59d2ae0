package io.annals.job.operator;

import io.annals.core.row.Key;
import java.io.IOException;
import org.apache.flink.api.common.typeutils.SimpleTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Keys in state. Savepoints name the class of its snapshot, so that may never move or be renamed. */
public final class KeySerializer extends WireType.ImmutableSerializer<Key> {
    public static final WireType<Key> TYPE = new WireType<>(Key.class, new KeySerializer());

    private static final int LONG_KEY = 255;

    @Override
    public void serialize(Key key, DataOutputView out) throws IOException {
        int tag = key.bytes().length + 1;
        out.writeByte(Math.min(tag, LONG_KEY));
        if (tag >= LONG_KEY) {
            out.writeInt(tag);
        }
        out.write(key.bytes());
    }

    @Override
    public Key deserialize(DataInputView in) throws IOException {
        int tag = in.readUnsignedByte();
        byte[] bytes = new byte[(tag < LONG_KEY ? tag : in.readInt()) - 1];
        in.readFully(bytes);
        return new Key(bytes);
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
