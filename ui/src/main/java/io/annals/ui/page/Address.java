package io.annals.ui.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The address of a view: its path and its parameters, in their order. */
public record Address(String path, Map<String, List<String>> parameters) {
    public Address(String path) {
        this(path, Map.of());
    }

    /** A parameter's first value, or null if it has none. */
    public @Nullable String get(String name) {
        return all(name).stream().findFirst().orElse(null);
    }

    public List<String> all(String name) {
        return parameters.getOrDefault(name, List.of());
    }

    /** The address with other values for a parameter, or without the parameter if there are none. */
    public Address with(String name, List<String> values) {
        Map<String, List<String>> changed = new LinkedHashMap<>(parameters);
        changed.compute(name, (same, old) -> values.isEmpty() ? null : values);
        return new Address(path, changed);
    }

    public Address with(String name, @Nullable String value) {
        return with(name, Stream.ofNullable(value).toList());
    }

    public Address without(String name) {
        return with(name, List.of());
    }

    /** Another view's address, with the same parameters. */
    public Address at(String otherPath) {
        return new Address(otherPath, parameters);
    }

    public String href() {
        StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
        parameters.forEach((name, values) -> values.forEach(value -> query.add(encode(name) + "=" + encode(value))));
        return path + query;
    }

    /** A query may hold a colon, and times are easier to read with theirs. */
    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("%3A", ":");
    }
}
