package io.annals.connectors.files.xlsx;

import com.fasterxml.aalto.stax.InputFactoryImpl;
import io.annals.connectors.formats.value.Limits;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import javax.xml.stream.XMLInputFactory;
import javax.xml.stream.XMLStreamConstants;
import javax.xml.stream.XMLStreamException;
import javax.xml.stream.XMLStreamReader;
import org.apache.commons.io.input.ProxyInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads one XML file of a workbook, element by element. Names are matched without their namespaces, which is all that differs
 * in Strict Open XML.
 *
 * <p>The parser holds a whole text, attribute or comment in memory, and a few kilobytes of a zip can unpack to gigabytes. So the
 * parser gets at most a record's worth of bytes between two calls of {@link #renewLimit}.
 */
final class XmlPart implements Closeable {
    /** More bytes than a record may have were needed since the limit was last renewed. */
    static final class TooLarge extends RuntimeException {
        TooLarge(String part) {
            super(part + " has an element that is larger than " + (Limits.MAX_RECORD_BYTES >> 20) + " MiB");
        }
    }

    private final InputStream in;
    private final XMLStreamReader xml;
    private long bytesRead;
    private long limit = Limits.MAX_RECORD_BYTES;
    private int depth;

    /** Starts at the root element. */
    XmlPart(String name, InputStream in) throws IOException {
        this.in = in;
        XMLInputFactory factory = new InputFactoryImpl();
        factory.setProperty(XMLInputFactory.SUPPORT_DTD, false);
        try {
            xml = factory.createXMLStreamReader(new ProxyInputStream(in) {
                @Override
                protected void afterRead(int count) {
                    bytesRead += Math.max(0, count);
                    if (bytesRead > limit) {
                        throw new TooLarge(name);
                    }
                }
            });
        } catch (XMLStreamException e) {
            throw new IOException(e);
        }
        nextChild(0);
    }

    void renewLimit() {
        limit = bytesRead + Limits.MAX_RECORD_BYTES;
    }

    long bytesRead() {
        return bytesRead;
    }

    /** The depth of the element that has just started. The root's is 1. */
    int depth() {
        return depth;
    }

    String name() {
        return xml.getLocalName();
    }

    @Nullable
    String attribute(String name) {
        return xml.getAttributeValue(null, name);
    }

    String requiredAttribute(String name) throws IOException {
        String value = attribute(name);
        if (value == null) {
            throw new IOException("an element " + name() + " has no " + name);
        }
        return value;
    }

    boolean isSet(String attribute) {
        return "1".equals(attribute(attribute)) || "true".equals(attribute(attribute));
    }

    /** Moves to the next child of the open element at a depth, past whatever is left of the child before. False if that element ends first. */
    boolean nextChild(int parent) throws IOException {
        try {
            while (true) {
                int event = xml.next();
                if (event == XMLStreamConstants.START_ELEMENT && !isWrapper() && ++depth == parent + 1) {
                    return true;
                } else if (event == XMLStreamConstants.END_ELEMENT && !isWrapper() && --depth < parent) {
                    return false;
                }
            }
        } catch (XMLStreamException e) {
            throw new IOException(e);
        }
    }

    /** Moves to the next child that has the given name. */
    boolean nextChild(int parent, String name) throws IOException {
        while (nextChild(parent)) {
            if (name().equals(name)) {
                return true;
            }
        }
        return false;
    }

    /** Reads the element that has just started, which must hold only text. */
    String text() throws IOException {
        depth--;
        try {
            return xml.getElementText();
        } catch (XMLStreamException e) {
            throw new IOException(e);
        }
    }

    /** Skips the rest, so that the stream can verify its checksum. */
    void finish() throws IOException {
        in.transferTo(OutputStream.nullOutputStream());
    }

    @Override
    public void close() throws IOException {
        in.close();
    }

    /** A program may offer its own form of an element in a Choice, beside the standard's form in a Fallback. The latter then counts as the element. */
    private boolean isWrapper() {
        return name().equals("AlternateContent") || name().equals("Fallback");
    }
}
