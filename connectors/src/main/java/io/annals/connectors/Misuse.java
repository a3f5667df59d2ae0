package io.annals.connectors;

/** A wrong call or a wrong pipeline file. */
public final class Misuse extends Refusal {
    public Misuse(String message) {
        super(message);
    }
}
