package io.annals.connectors.formats.registry;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.WireFormat;
import io.annals.connectors.formats.record.Payloads;
import io.annals.connectors.formats.value.BadRecordException;
import io.annals.connectors.formats.value.Limits;
import io.annals.core.Words;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.common.utils.ByteUtils;

/** Reads Protobuf by a .proto file. After the schema's id, a record says which of the file's messages it is. */
record ProtobufSchema(FileDescriptor file) implements RegisteredSchema {
    /** An empty message takes two bytes in a record, and a hundred times that in the heap. */
    private static final int MAX_MESSAGES = 1_000_000;

    @Override
    public Payloads.Datum read(ByteBuffer afterId, ByteBuffer body) {
        Descriptor type = messageType(afterId);
        try {
            check(type, CodedInputStream.newInstance(body.slice()), 1, new AtomicInteger());
            DynamicMessage message = DynamicMessage.parseFrom(type, CodedInputStream.newInstance(body));
            return new Payloads.Datum(new ProtobufValues().of(message), new ProtobufTypes(type));
        } catch (IOException e) {
            throw doesNotFollow(type);
        }
    }

    /** The places of the message among its siblings, from the top down. None stands for the file's first. */
    private Descriptor messageType(ByteBuffer indexes) {
        try {
            int count = ByteUtils.readVarint(indexes);
            Descriptor type = file.getMessageTypes().get(count == 0 ? 0 : ByteUtils.readVarint(indexes));
            for (int depth = 1; depth < count; depth++) {
                type = type.getNestedTypes().get(ByteUtils.readVarint(indexes));
            }
            return type;
        } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException e) {
            throw new BadRecordException("the record does not say which of its schema's messages it is.");
        }
    }

    /** Keeps a record within the limits before anything is built of it. */
    private static void check(Descriptor type, CodedInputStream in, int depth, AtomicInteger messages)
            throws IOException {
        if (depth > Limits.MAX_DEPTH) {
            throw Limits.tooDeep();
        } else if (messages.incrementAndGet() > MAX_MESSAGES) {
            throw new BadRecordException("the record holds more than " + Words.count(MAX_MESSAGES, "message") + ".");
        }
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
            if (field != null
                    && field.getType() == FieldDescriptor.Type.MESSAGE
                    && WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_LENGTH_DELIMITED) {
                int outer = in.pushLimit(in.readRawVarint32());
                check(field.getMessageType(), in, depth + 1, messages);
                in.popLimit(outer);
            } else if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_START_GROUP || !in.skipField(tag)) {
                throw doesNotFollow(type);
            }
        }
    }

    static BadRecordException doesNotFollow(Descriptor type) {
        return new BadRecordException("the record does not follow its schema, " + type.getFullName() + ".");
    }
}
