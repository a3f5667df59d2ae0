package io.annals.store.memory;

import io.annals.store.memory.MemoryStore.Operation;
import java.io.ByteArrayOutputStream;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;

/** The heartbeat files of some {@link MemoryTables}. */
record HeartbeatIO(MemoryStore store) implements FileIO {
    @Override
    public InputFile newInputFile(String location) {
        byte[] bytes = store.tables().heartbeats.get(location);
        return new InMemoryInputFile(location, bytes == null ? new byte[0] : bytes) {
            @Override
            public boolean exists() {
                return bytes != null;
            }
        };
    }

    @Override
    public OutputFile newOutputFile(String location) {
        store.before().accept(Operation.HEARTBEAT);
        return new InMemoryOutputFile(location) {
            @Override
            public PositionOutputStream createOrOverwrite() {
                ByteArrayOutputStream bytes = new ByteArrayOutputStream();
                return new PositionOutputStream() {
                    @Override
                    public long getPos() {
                        return bytes.size();
                    }

                    @Override
                    public void write(int value) {
                        bytes.write(value);
                    }

                    @Override
                    public void write(byte[] some, int start, int length) {
                        bytes.write(some, start, length);
                    }

                    @Override
                    public void close() {
                        store.tables().heartbeats.put(location, bytes.toByteArray());
                    }
                };
            }
        };
    }

    @Override
    public void deleteFile(String location) {
        store.before().accept(Operation.HEARTBEAT);
        store.tables().heartbeats.remove(location);
    }
}
