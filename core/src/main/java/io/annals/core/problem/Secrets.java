package io.annals.core.problem;

import java.io.Serializable;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** The secret values among a set of properties, so that text from libraries can be cleaned of them. */
public record Secrets(List<String> values) implements Serializable {
    public static final Secrets NONE = new Secrets(List.of());

    private static final String SECRET = "password|secret|token|credential|jaas|user-?\\.?info|key(?!\\w)";
    private static final Pattern SECRET_NAME = Pattern.compile("(?i)" + SECRET);
    /** Such as sasl.oauthbearer.client.credentials.client.id, or adls.auth.shared-key.account.name. */
    private static final Pattern NO_SECRET = Pattern.compile("\\.(client\\.id|account\\.name|endpoint\\.url)$");

    private static final Pattern INSIDE_VALUE = Pattern.compile(
            "(?i)(?:" + SECRET + ")\\s*=\\s*(?:\"([^\"]+)\"|'([^']+)'|([^&;\\s]+))|//[^/:@]*:([^/@]+)@");
    /** Hiding shorter values would garble messages, and give them away by the gaps. */
    private static final int MIN_LENGTH = 4;

    public Secrets and(Map<String, String> properties) {
        Set<String> all = new HashSet<>(values);
        properties.forEach((name, value) -> {
            if (SECRET_NAME.matcher(name).find()
                    && !NO_SECRET.matcher(name).find()
                    && !value.matches("(?i)true|false")) {
                all.add(value);
            }
            for (Matcher inside = INSIDE_VALUE.matcher(value); inside.find(); ) {
                IntStream.rangeClosed(1, inside.groupCount())
                        .mapToObj(inside::group)
                        .filter(Objects::nonNull)
                        .forEach(all::add);
            }
        });
        return new Secrets(all.stream()
                .filter(value -> value.length() >= MIN_LENGTH)
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList());
    }

    public String hide(String text) {
        String hidden = text;
        for (String value : values) {
            hidden = hidden.replace(value, "***");
        }
        return hidden;
    }

    @Override
    public String toString() {
        return values.size() + " secrets";
    }
}
