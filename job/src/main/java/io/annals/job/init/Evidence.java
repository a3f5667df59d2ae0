package io.annals.job.init;

import io.annals.core.Json;
import io.annals.core.journal.Origin;
import io.annals.job.text.SafeText;
import org.apache.commons.lang3.StringUtils;

/** How a draft's comments show what a guess rests on. */
final class Evidence {
    private Evidence() {}

    /** A value of the input, on one line whatever it holds. */
    static String value(Object raw) {
        return SafeText.line(Json.write(StringUtils.abbreviate(raw.toString(), 60)));
    }

    static String place(Origin origin) {
        return SafeText.line(origin.place());
    }
}
