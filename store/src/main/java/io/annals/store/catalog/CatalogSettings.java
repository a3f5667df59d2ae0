package io.annals.store.catalog;

import static java.util.Objects.requireNonNull;

import io.annals.connectors.iceberg.LocalFileIO;
import io.annals.core.problem.AddOn;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.Secrets;
import io.annals.core.problem.UnreachableException;
import io.annals.core.problem.UsageException;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogProperties;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.catalog.Catalog;

/** Iceberg's own catalog properties. {@code name} is the catalog's name, which a JDBC catalog stores. */
public record CatalogSettings(Map<String, String> properties) implements Serializable {
    static final String SQLITE = "jdbc:sqlite:";

    /** A SQLite catalog and its files in one local folder. */
    public static CatalogSettings embedded(Path warehouse) {
        return new CatalogSettings(Map.ofEntries(
                Map.entry(CatalogUtil.ICEBERG_CATALOG_TYPE, "jdbc"),
                Map.entry(CatalogProperties.URI, SQLITE + warehouse.resolve(Warehouse.DATABASE)),
                Map.entry(CatalogProperties.WAREHOUSE_LOCATION, warehouse.toString()),
                Map.entry(CatalogProperties.FILE_IO_IMPL, LocalFileIO.class.getName())));
    }

    public boolean isEmbedded() {
        return LocalFileIO.class.getName().equals(properties.get(CatalogProperties.FILE_IO_IMPL));
    }

    /** The folder, if this is a catalog that lies in its own warehouse and so goes wherever that is copied. */
    public Optional<Warehouse> warehouse() {
        return Optional.ofNullable(properties.get(CatalogProperties.WAREHOUSE_LOCATION))
                .filter(folder -> isEmbedded() && database().equals(Path.of(folder, Warehouse.DATABASE)))
                .map(folder -> new Warehouse(Path.of(folder)));
    }

    public static UsageException notForClusters() {
        return new UsageException(
                "The embedded catalog cannot be used on a cluster: it is a SQLite file and a folder on one"
                        + " machine, and each of the cluster's would see its own. Add a 'catalog' to the pipeline file.");
    }

    /** Whether this is a REST catalog, which may hand out credentials with each table. */
    boolean isRest() {
        return "rest".equalsIgnoreCase(properties.get(CatalogUtil.ICEBERG_CATALOG_TYPE))
                || CatalogUtil.ICEBERG_CATALOG_REST.equals(properties.get(CatalogProperties.CATALOG_IMPL));
    }

    /** Whether this is an embedded catalog that nothing has been written to, and that opening would create. */
    public boolean isUnborn() {
        return isEmbedded() && !Files.exists(database());
    }

    public Catalog open() {
        AddOn.check(properties);
        try {
            if (isEmbedded()) {
                Files.createDirectories(database().getParent());
            }
            String name = properties.getOrDefault("name", "annals");
            return CatalogUtil.buildIcebergCatalog(name, properties, new Configuration());
        } catch (IOException | RuntimeException | NoClassDefFoundError e) {
            AddOn.missingFor(ExceptionUtils.getStackTrace(e)).ifPresent(refusal -> {
                throw refusal;
            });
            // Not a refusal, since a job should try again; and no cause, whose text may hold a password.
            throw new UnreachableException(Secrets.NONE
                    .and(properties)
                    .hide("The catalog cannot be opened: " + AnnalsException.reason(e)
                            + ". Check 'catalog' in the pipeline file, and that the catalog is up."));
        }
    }

    private Path database() {
        return Path.of(requireNonNull(properties.get(CatalogProperties.URI)).substring(SQLITE.length()));
    }

    @Override
    public String toString() {
        return "catalog " + properties.keySet();
    }
}
