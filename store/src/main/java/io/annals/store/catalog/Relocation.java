package io.annals.store.catalog;

import static java.util.Objects.requireNonNull;

import io.annals.core.Json;
import io.annals.core.problem.AnnalsException;
import io.annals.core.problem.UserException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Makes the tables of a copied or moved warehouse name their files where they are now. It reads and writes only inside
 * that warehouse.
 *
 * <p>Files are rewritten under their own names, so they are staged first. Once the plan is written beside them, a crash
 * is finished by the next attempt; before that, nothing has changed.
 */
public record Relocation(Warehouse warehouse) {
    private static final String STAGING = ".relocating";
    private static final String PLAN = "plan.json";

    /** A table's metadata file in the catalog, before and after. */
    record Move(String table, String from, String to) {}

    /** Relocates every table that needs it, and reports each. */
    public void run(Consumer<String> say) {
        if (!Files.exists(warehouse.folder().resolve(Warehouse.DATABASE))) {
            throw new UserException(
                    "There is no warehouse at " + warehouse.folder() + ". Copy or move it with the pipeline file.");
        }
        Path staging = warehouse.folder().resolve(STAGING);
        try (Connection catalog = warehouse.connect();
                Statement lock = catalog.createStatement()) {
            lock.execute("BEGIN IMMEDIATE");
            List<Move> moves = new ArrayList<>();
            if (Files.exists(staging.resolve(PLAN))) {
                moves.addAll(finish(staging, catalog));
                lock.execute("COMMIT");
                lock.execute("BEGIN IMMEDIATE");
            }
            FileUtils.deleteDirectory(staging.toFile());
            stage(staging, catalog, say);
            moves.addAll(finish(staging, catalog));
            lock.execute("COMMIT");
            FileUtils.deleteDirectory(staging.toFile());
            moves.stream()
                    .map(Move::table)
                    .distinct()
                    .forEach(table -> say.accept(table + " is now in " + warehouse.folder() + "."));
            if (moves.isEmpty()) {
                say.accept("No table in " + warehouse.folder() + " needs relocating.");
            }
        } catch (SQLException | IOException | UncheckedIOException e) {
            throw new UserException(warehouse.folder() + " cannot be relocated: " + AnnalsException.reason(e)
                    + ". Fix that, and run 'annals relocate' again.");
        }
    }

    private void stage(Path staging, Connection catalog, Consumer<String> say) throws SQLException, IOException {
        Path files = staging.resolve("files");
        List<Move> moves = new ArrayList<>();
        for (Map.Entry<String, String> table :
                Warehouse.metadataLocations(catalog).entrySet()) {
            String metadata = table.getValue();
            if (warehouse.holds(metadata)) {
                continue;
            }
            Path former = formerFolder(Path.of(metadata));
            if (former == null) {
                say.accept(table.getKey() + " is left alone: " + warehouse.folder() + " has no copy of "
                        + Path.of(metadata).getParent() + ".");
            } else {
                PathRewriter rewriter =
                        new PathRewriter(former.toString(), warehouse.folder().toString(), files.toString());
                moves.add(new Move(table.getKey(), metadata, rewriter.rewrite(metadata)));
            }
        }
        Files.createDirectories(files);
        Path plan = staging.resolve(PLAN + ".new");
        Files.writeString(plan, Json.write(moves), StandardOpenOption.CREATE, StandardOpenOption.SYNC);
        Files.move(plan, staging.resolve(PLAN), StandardCopyOption.ATOMIC_MOVE);
    }

    /** The warehouse that a metadata file was in: the shortest start of its path whose rest is a folder in this one. */
    private @Nullable Path formerFolder(Path metadata) {
        Path folder = requireNonNull(metadata.getParent());
        for (int names = 1; names < folder.getNameCount() - 1; names++) {
            if (Files.isDirectory(warehouse.folder().resolve(folder.subpath(names, folder.getNameCount())))) {
                return requireNonNull(folder.getRoot()).resolve(folder.subpath(0, names));
            }
        }
        return null;
    }

    /** A rename leaves the original's file alone, even where the copy is a hard link to it. */
    private List<Move> finish(Path staging, Connection catalog) throws IOException, SQLException {
        Path files = staging.resolve("files");
        for (File file : Files.exists(files) ? FileUtils.listFiles(files.toFile(), null, true) : List.<File>of()) {
            Path target = warehouse.folder().resolve(files.relativize(file.toPath()));
            Files.move(file.toPath(), target, StandardCopyOption.ATOMIC_MOVE);
        }
        List<Move> moves = List.of(Json.read(Files.readString(staging.resolve(PLAN)), Move[].class));
        try (PreparedStatement update = catalog.prepareStatement(
                "UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = NULL WHERE metadata_location = ?")) {
            for (Move move : moves) {
                update.setString(1, move.to);
                update.setString(2, move.from);
                update.executeUpdate();
            }
        }
        return moves;
    }
}
