package io.annals.job.load;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.annals.connectors.files.SourceFile;
import io.annals.connectors.formats.LoadKind;
import io.annals.core.Json;
import io.annals.core.row.FolderFields;
import io.annals.job.pipeline.TableSpec;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;

/** The hashes by which the journal knows files and the settings that they were read with. All of them are stored. */
record FileDigests(TableSpec table) {
    /** A path with more folders that give fields is tried with just these of them. */
    private static final int MAX_VARIED_FOLDERS = 6;

    /** Of a file's content, the fields of its folders, and the time that {@code --at} gives it. */
    String ofFile(LoadKind kind, SourceFile file) {
        return hash(kind instanceof LoadKind.ChangesAt ? Json.write(kind) : "", List.of(file));
    }

    /** Of all that decides how a file is read. */
    String ofSettings(LoadKind kind) {
        return DigestUtils.sha256Hex(
                table.inputFingerprint() + (kind instanceof LoadKind.Versions ? Json.write(kind) : ""));
    }

    /** The one digest that format 2 kept for all of a load's files. */
    String ofFormat2(List<SourceFile> files) {
        return hash("", files);
    }

    /** The fingerprint that formats 1 and 2 kept, of files and settings together. */
    String earlierFingerprint(LoadKind kind, List<SourceFile> files) {
        return hash(
                Json.write(List.of(kind, files.stream().map(SourceFile::format).toList(), table.inputFingerprint())),
                files);
    }

    /**
     * The files with each choice of their folders' fields. Only the fields that a table takes are part of a digest, and it may have
     * taken others when it last read the same paths.
     */
    static List<List<SourceFile>> withAnyFolders(List<SourceFile> files) {
        List<String> names = files.stream()
                .flatMap(file -> FolderFields.of(file.name()).keySet().stream())
                .distinct()
                .limit(MAX_VARIED_FOLDERS)
                .toList();
        List<List<SourceFile>> choices = new ArrayList<>(List.of(files));
        for (int choice = 0; !names.isEmpty() && choice < 1 << names.size(); choice++) {
            int chosen = choice;
            Predicate<String> leftOut = name -> !names.contains(name) || (chosen >> names.indexOf(name) & 1) == 0;
            List<SourceFile> varied = new ArrayList<>();
            for (SourceFile file : files) {
                Map<String, @Nullable String> fields = FolderFields.of(file.name());
                fields.keySet().removeIf(leftOut);
                varied.add(file.withFolders(fields));
            }
            choices.add(varied);
        }
        return choices;
    }

    private static String hash(String start, List<SourceFile> files) {
        MessageDigest digest = DigestUtils.getSha256Digest();
        digest.update(start.getBytes(UTF_8));
        for (SourceFile file : files) {
            digest.update(requireNonNull(file.content()).digest());
            file.folders()
                    .forEach((name, value) ->
                            digest.update(Json.write(Arrays.asList(name, value)).getBytes(UTF_8)));
        }
        return HexFormat.of().formatHex(digest.digest());
    }
}
