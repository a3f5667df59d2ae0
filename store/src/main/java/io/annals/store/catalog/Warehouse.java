package io.annals.store.catalog;

import io.annals.connectors.iceberg.LocalFileIO;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UnreachableException;
import io.annals.core.problem.UserException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.TableMetadataParser;

/**
 * The embedded catalog's folder. Iceberg names every file by its absolute path, so the catalog of a copied project still
 * leads to the original's files, and that of a moved one to none.
 */
public record Warehouse(Path folder) {
    static final String DATABASE = "catalog.db";

    /** Refuses if the history or its journal lies outside this folder. */
    public void checkHolds(TableDefinition definition) {
        if (!Files.exists(folder.resolve(DATABASE))) {
            return;
        }
        try (Connection catalog = connect()) {
            Map<String, String> tables = metadataLocations(catalog);
            for (String name : List.of(definition.name(), definition.journal().toString())) {
                String metadata = tables.get(name);
                if (metadata != null && !holds(metadata)) {
                    throw new UserException("The catalog in " + folder + " has " + name + " at "
                            + Path.of(metadata, "../..").normalize()
                            + ", outside of that folder, so nothing was done. If this project was copied, moved or"
                            + " restored, run 'annals relocate PIPELINE'.");
                }
            }
        } catch (SQLException e) {
            throw new UnreachableException(
                    "The catalog in " + folder + " cannot be read: " + AnnalsException.reason(e) + ".");
        }
    }

    Connection connect() throws SQLException {
        return DriverManager.getConnection(CatalogSettings.SQLITE + folder.resolve(DATABASE));
    }

    /** Each table's metadata file, by the table's name. Iceberg's catalog would read those files, wherever they are. */
    static Map<String, String> metadataLocations(Connection catalog) throws SQLException {
        Map<String, String> locations = new TreeMap<>();
        try (ResultSet exists = catalog.getMetaData().getTables(null, null, "iceberg_tables", null)) {
            if (!exists.next()) {
                return locations;
            }
        }
        try (Statement query = catalog.createStatement();
                ResultSet rows = query.executeQuery(
                        "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables")) {
            while (rows.next()) {
                locations.put(
                        rows.getString(1) + "." + rows.getString(2),
                        rows.getString(3).replaceFirst("^file:(//)?", ""));
            }
        }
        return locations;
    }

    /** A table's metadata may lie elsewhere by write.metadata.path, and then says where the table itself is. */
    boolean holds(String metadata) {
        return contains(metadata)
                || (Files.exists(Path.of(metadata))
                        && contains(TableMetadataParser.read(new LocalFileIO(), metadata)
                                .location()));
    }

    /** The folder may be reached by another way than when the table was created, as through a link. */
    private boolean contains(String location) {
        try {
            return Path.of(location).startsWith(folder)
                    || Path.of(location).toRealPath().startsWith(folder.toRealPath());
        } catch (IOException e) {
            return false;
        }
    }
}
