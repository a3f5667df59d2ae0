package io.annals.ui.view;

import io.annals.ui.page.Address;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The views, by their paths. */
public enum Section {
    TABLES("/", "Tables"),
    ROWS("/rows", "Rows"),
    KEY("/key", "Key"),
    RECORDS("/records", "Records"),
    CHANGES("/changes", "Changes"),
    REJECTS("/rejects", "Rejects"),
    LOG("/log", "Log");

    public final String path;
    public final String label;

    Section(String path, String label) {
        this.path = path;
        this.label = label;
    }

    static Optional<Section> at(Address address) {
        return Stream.of(values())
                .filter(section -> section.path.equals(address.path()))
                .findAny();
    }

    /** Its address for a table, or for all tables if that is null. */
    public Address of(@Nullable String table) {
        return new Address(path).with(Visit.TABLE, table);
    }

    /** Reads the address of its view, and opens what that needs. */
    View open(Visit visit) {
        return switch (this) {
            case TABLES -> new TablesView(visit);
            case ROWS -> new RowsView(visit);
            case KEY -> new KeyView(visit);
            case RECORDS -> new RecordsView(visit);
            case CHANGES -> new ChangesView(visit);
            case REJECTS -> new RejectsView(visit);
            case LOG -> new LogView(visit);
        };
    }

    /** The tab that it is shown under. */
    public Section tab() {
        return this == RECORDS ? KEY : this;
    }
}
