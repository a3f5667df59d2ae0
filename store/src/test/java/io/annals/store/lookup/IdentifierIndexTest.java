package io.annals.store.lookup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.annals.core.problem.StartOverException;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** A full disk must show as an exception, which a write through a mapping cannot give. */
class IdentifierIndexTest {
    @TempDir
    Path folder;

    @Test
    @EnabledOnOs(OS.LINUX)
    void theMappedPartOfItsFileHasNoHoles() throws IOException {
        try (IdentifierIndex index = new IdentifierIndex(folder.toFile(), 1_000_000)) {
            index.add(new byte[] {1}, 0);

            // The file has no name any more, so only the process's list of open files leads to it.
            Process stat = new ProcessBuilder(
                            "find",
                            "/proc/" + ProcessHandle.current().pid() + "/fd",
                            "-lname",
                            folder + "/*",
                            "-exec",
                            "stat",
                            "-L",
                            "-c",
                            "%s %b %B",
                            "{}",
                            ";")
                    .start();
            long[] figures = Arrays.stream(new String(stat.getInputStream().readAllBytes(), UTF_8)
                            .trim()
                            .split(" ", -1))
                    .mapToLong(Long::parseLong)
                    .toArray();

            assertThat(figures[1] * figures[2]).as("the bytes that it takes").isGreaterThanOrEqualTo(figures[0]);
        }
    }

    @Test
    void aFolderThatTakesNoFileIsNamed() {
        File missing = folder.resolve("missing").toFile();
        try (IdentifierIndex index = new IdentifierIndex(missing, 1)) {
            assertThatThrownBy(() -> index.add(new byte[] {1}, 0))
                    .isInstanceOf(StartOverException.class)
                    .hasMessageContaining("temporary folder " + missing);
        }
    }
}
