package io.annals.connectors.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.annals.connectors.formats.value.Limits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.commons.io.input.ReaderInputStream;

/** Splits a file into lines of bytes, without ever holding more of one than a record may have. */
public final class JsonLines {
    /** Takes a line that is not blank. A line that is too long comes cut, one byte past the limit. */
    public interface Visitor {
        void visit(long line, byte[] bytes);
    }

    private static final VarHandle EIGHT_BYTES =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());
    private static final long EACH_BYTE = 0x0101010101010101L;

    private JsonLines() {}

    public static void read(SourceFile file, Visitor visitor) throws IOException {
        try (InputStream in = openUtf8(file)) {
            byte[] buffer = new byte[1 << 16];
            ByteArrayOutputStream line = new ByteArrayOutputStream();
            long number = 1;
            boolean skipping = false;
            byte previous = 0;
            for (int size = in.read(buffer); size >= 0; size = in.read(buffer)) {
                for (int start = 0; start < size; ) {
                    int end = lineEnd(buffer, start, size);
                    if (!skipping) {
                        line.write(buffer, start, Math.min(end - start, Limits.MAX_RECORD_BYTES + 1 - line.size()));
                        skipping = line.size() > Limits.MAX_RECORD_BYTES;
                        if (skipping || end < size) {
                            emit(number, line, visitor);
                        }
                    }
                    previous = end > start ? buffer[end - 1] : previous;
                    if (end < size) {
                        number += buffer[end] == '\n' && previous == '\r' ? 0 : 1;
                        previous = buffer[end];
                        skipping = false;
                    }
                    start = end + 1;
                }
            }
            emit(number, line, visitor);
        }
    }

    private static int lineEnd(byte[] buffer, int start, int size) {
        int end = start;
        while (end + Long.BYTES <= size && !mayEndLine((long) EIGHT_BYTES.get(buffer, end))) {
            end += Long.BYTES;
        }
        while (end < size && buffer[end] != '\n' && buffer[end] != '\r') {
            end++;
        }
        return end;
    }

    /** Whether any of eight bytes is a carriage return or lower. */
    private static boolean mayEndLine(long eightBytes) {
        return ((eightBytes - ('\r' + 1) * EACH_BYTE) & ~eightBytes & (EACH_BYTE << 7)) != 0;
    }

    private static void emit(long number, ByteArrayOutputStream line, Visitor visitor) {
        byte[] bytes = line.toByteArray();
        line.reset();
        for (byte each : bytes) {
            if ((each != ' ' && each != '\t') || bytes.length > Limits.MAX_RECORD_BYTES) {
                visitor.visit(number, bytes);
                return;
            }
        }
    }

    static InputStream openUtf8(SourceFile file) throws IOException {
        BOMInputStream text = file.openText();
        Charset charset = Charset.forName(requireNonNullElse(text.getBOMCharsetName(), "UTF-8"));
        return charset.equals(UTF_8)
                ? text
                : ReaderInputStream.builder()
                        .setReader(new InputStreamReader(text, charset.newDecoder()))
                        .setCharset(UTF_8)
                        .get();
    }
}
