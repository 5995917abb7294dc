package dev.ratelimit.spring.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;

/** Runs a program to its end. */
public final class Commands {

    private Commands() {}

    public static String run(String... command) {
        try {
            Process process =
                    new ProcessBuilder(command).redirectErrorStream(true).start();
            String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
            process.onExit().join();
            return output;
        } catch (IOException e) {
            throw new UncheckedIOException("These tests need " + command[0] + " on the PATH", e);
        }
    }
}
