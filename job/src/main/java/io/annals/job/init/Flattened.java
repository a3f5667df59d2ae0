package io.annals.job.init;

import io.annals.connectors.formats.infer.Sample;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What the fields mean that Debezium adds when it flattens an event. */
record Flattened(List<Sample.Field> fields) {
    private static final String MICROS = "__source_ts_us";

    boolean hasTime() {
        return time().isPresent();
    }

    /** Whether a field tells of the event, and so is no column. */
    boolean explains(Sample.Field field) {
        return hasTime() && field.name().startsWith("__");
    }

    List<String> settings() {
        List<String> settings = new ArrayList<>();
        time().ifPresent(name -> settings.add("time: " + name));
        time().ifPresent(name -> settings.add("time-unit: " + (name.equals(MICROS) ? "micros" : "millis")));
        find("__lsn").ifPresent(name -> settings.add("sequence: [" + name + "]"));
        find("__deleted").ifPresent(name -> settings.add("delete-when: {" + name + ": [\"true\"]}"));
        return settings;
    }

    private Optional<String> time() {
        return find(MICROS).or(() -> find("__source_ts_ms"));
    }

    private Optional<String> find(String name) {
        return fields.stream().map(Sample.Field::name).filter(name::equals).findAny();
    }
}
