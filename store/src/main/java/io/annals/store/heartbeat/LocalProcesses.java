package io.annals.store.heartbeat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Instant;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.lang3.SystemUtils;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether a process has ended, where this one can know that. A host's name does not say so: containers may share it and
 * number their processes apart, and Linux can hide other users' processes.
 */
final class LocalProcesses {
    private static final long OWN_PID = ProcessHandle.current().pid();

    static final WriterProcess.Id OWN = new WriterProcess.Id(hostName(), OWN_PID, startOf(OWN_PID), pidSpace());

    private static final long ENDED = -1;
    private static final long UNKNOWN = 0;

    /** Among the fields of /proc/PID/stat that follow the program's name. */
    private static final int START_FIELD = 19;

    private LocalProcesses() {}

    /** The start tells a process from a later one that has got its id. */
    static boolean hasEnded(@Nullable String pidSpace, long pid, long start) {
        if (pidSpace == null || !pidSpace.equals(OWN.pidSpace())) {
            return false;
        }
        long found = startOf(pid);
        return found == ENDED || (found != UNKNOWN && start != UNKNOWN && found != start);
    }

    /** When a process started. On Linux that is in ticks since the boot, since Java's own figure moves there whenever the clock is set. */
    private static long startOf(long pid) {
        if (!SystemUtils.IS_OS_LINUX) {
            return ProcessHandle.of(pid)
                    .map(process -> process.info().startInstant())
                    .map(start -> start.map(Instant::getEpochSecond).orElse(UNKNOWN))
                    .orElse(ENDED);
        }
        try {
            String stat = Files.readString(Path.of("/proc/" + pid + "/stat"), StandardCharsets.ISO_8859_1);
            String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
            return fields[0].equals("Z") ? ENDED : Long.parseLong(fields[START_FIELD]);
        } catch (NoSuchFileException e) {
            return ENDED;
        } catch (IOException e) {
            return UNKNOWN;
        }
    }

    private static @Nullable String pidSpace() {
        String space = hostName() + " " + SystemUtils.USER_NAME;
        if (SystemUtils.IS_OS_LINUX) {
            Path self = Path.of("/proc/self");
            Path timeSpace = self.resolve("ns/time");
            try {
                // A /proc that was mounted for another namespace has other ids.
                if (!Files.readSymbolicLink(self).toString().equals(Long.toString(OWN_PID))) {
                    return null;
                }
                space += Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
                        + Files.getAttribute(self, "unix:uid")
                        + Files.readSymbolicLink(self.resolve("ns/pid"))
                        + (Files.isSymbolicLink(timeSpace) ? Files.readSymbolicLink(timeSpace) : "");
            } catch (IOException e) {
                return null;
            }
        }
        return DigestUtils.sha256Hex(space).substring(0, 16);
    }

    private static String hostName() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return "an unnamed host";
        }
    }
}
