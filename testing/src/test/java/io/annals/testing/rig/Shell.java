package io.annals.testing.rig;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;

/** Has bash read a command, as it would if a user pasted it. */
public final class Shell {
    private Shell() {}

    /** The arguments that a call of annals gets, and then some more. */
    public static String[] arguments(String command, String... more) throws IOException, InterruptedException {
        // A file keeps characters that the tests' own locale may lack.
        Path script = Files.writeString(
                Files.createTempFile("pasted", ".sh"), "annals() { printf '%s\\0' \"$@\"; }\n" + command);
        try {
            ProcessBuilder bash = new ProcessBuilder("bash", script.toString());
            bash.environment().put("LC_ALL", "C.UTF-8");
            String words = Processes.run(bash).succeeded().out();
            return ArrayUtils.addAll(StringUtils.chop(words).split("\0", -1), more);
        } finally {
            Files.delete(script);
        }
    }
}
