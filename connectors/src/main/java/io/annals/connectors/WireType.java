package io.annals.connectors;

import io.annals.core.bytes.Wire;
import io.annals.core.journal.JournalEntry;
import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.TypeSerializerSingleton;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/** Flink's description of an immutable record that travels between tasks. */
public final class WireType<T> extends TypeInformation<T> {
    public static final WireType<JournalEntry> ENTRY =
            new WireType<>(JournalEntry.class, Wire::writeEntry, Wire::readEntry);

    private final Class<T> type;
    private final TypeSerializer<T> serializer;

    public WireType(Class<T> type, TypeSerializer<T> serializer) {
        this.type = type;
        this.serializer = serializer;
    }

    /** For a record that is never part of state. */
    public WireType(Class<T> type, Wire.Writing<T> writing, Wire.Parsing<T> parsing) {
        this(type, new Serializer<>(writing, parsing));
    }

    @Override
    public TypeSerializer<T> createSerializer(SerializerConfig config) {
        return serializer;
    }

    @Override
    public Class<T> getTypeClass() {
        return type;
    }

    @Override
    public boolean isBasicType() {
        return false;
    }

    @Override
    public boolean isTupleType() {
        return false;
    }

    @Override
    public boolean isKeyType() {
        return false;
    }

    @Override
    public int getArity() {
        return 1;
    }

    @Override
    public int getTotalFields() {
        return 1;
    }

    @Override
    public boolean canEqual(Object other) {
        return other instanceof WireType;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof WireType<?> that && type == that.type;
    }

    @Override
    public int hashCode() {
        return type.hashCode();
    }

    @Override
    public String toString() {
        return type.getSimpleName();
    }

    private static final class Serializer<T> extends ImmutableSerializer<T> {
        private final Wire.Writing<T> writing;
        private final Wire.Parsing<T> parsing;

        Serializer(Wire.Writing<T> writing, Wire.Parsing<T> parsing) {
            this.writing = writing;
            this.parsing = parsing;
        }

        @Override
        public void serialize(T record, DataOutputView out) throws IOException {
            writing.write(record, out);
        }

        @Override
        public T deserialize(DataInputView in) throws IOException {
            return parsing.read(in);
        }

        @Override
        public TypeSerializerSnapshot<T> snapshotConfiguration() {
            throw new UnsupportedOperationException("This record is not meant for state");
        }
    }

    /** All that a serializer of immutable records has in common. */
    public abstract static class ImmutableSerializer<T> extends TypeSerializerSingleton<T> {
        @Override
        public boolean isImmutableType() {
            return true;
        }

        @Override
        public @Nullable T createInstance() {
            return null;
        }

        @Override
        public T copy(T from) {
            return from;
        }

        @Override
        public T copy(T from, T reuse) {
            return from;
        }

        @Override
        public void copy(DataInputView in, DataOutputView out) throws IOException {
            serialize(deserialize(in), out);
        }

        @Override
        public T deserialize(T reuse, DataInputView in) throws IOException {
            return deserialize(in);
        }

        @Override
        public int getLength() {
            return -1;
        }
    }
}
