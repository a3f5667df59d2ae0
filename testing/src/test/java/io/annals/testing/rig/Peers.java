package io.annals.testing.rig;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The outside programs that testing/peers/pom.xml builds. */
public final class Peers {
    private static final List<String> OPENED_FOR_SPARK = List.of(
            "java.lang",
            "java.lang.invoke",
            "java.lang.reflect",
            "java.io",
            "java.net",
            "java.nio",
            "java.util",
            "java.util.concurrent",
            "java.util.concurrent.atomic",
            "jdk.internal.ref",
            "sun.nio.ch",
            "sun.nio.cs",
            "sun.security.action",
            "sun.util.calendar");

    private Peers() {}

    /** The JVM's options for one profile's programs, class path included. */
    public static List<String> options(Path root, String profile) {
        Path built = root.resolve("testing/peers/target").resolve(profile);
        List<String> options = new ArrayList<>(List.of("-Duser.timezone=UTC", "-cp"));
        try {
            options.add(built.resolve("classes") + File.pathSeparator + Files.readString(built.resolve("classpath")));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (profile.equals("spark")) {
            OPENED_FOR_SPARK.forEach(name -> options.add("--add-opens=java.base/" + name + "=ALL-UNNAMED"));
        }
        return options;
    }
}
