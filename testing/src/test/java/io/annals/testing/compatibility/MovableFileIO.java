package io.annals.testing.compatibility;

import io.annals.connectors.iceberg.LocalFileIO;
import java.io.File;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;

/** Files under one folder, named {@code fixture:/...}, so that a warehouse can be kept and opened anywhere. */
public final class MovableFileIO implements FileIO {
    private static final String SCHEME = "fixture:";

    private Map<String, String> properties;

    @Override
    public void initialize(Map<String, String> given) {
        properties = new HashMap<>(given);
    }

    @Override
    public Map<String, String> properties() {
        return properties;
    }

    @Override
    public InputFile newInputFile(String location) {
        return new Named(location, real(location));
    }

    @Override
    public OutputFile newOutputFile(String location) {
        return new Named(location, real(location));
    }

    @Override
    public void deleteFile(String location) {
        new LocalFileIO().deleteFile(real(location));
    }

    private String real(String location) {
        return properties.get("folder") + location.substring(SCHEME.length());
    }

    private record Named(String location, String real) implements InputFile, OutputFile {
        @Override
        public long getLength() {
            return new File(real).length();
        }

        @Override
        public SeekableInputStream newStream() {
            return new LocalFileIO().newInputFile(real).newStream();
        }

        @Override
        public boolean exists() {
            return new File(real).exists();
        }

        @Override
        public PositionOutputStream create() {
            return new LocalFileIO().newOutputFile(real).create();
        }

        @Override
        public PositionOutputStream createOrOverwrite() {
            return new LocalFileIO().newOutputFile(real).createOrOverwrite();
        }

        @Override
        public InputFile toInputFile() {
            return this;
        }
    }
}
