package io.annals.connectors.database;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DatabaseSettingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            jdbc:postgresql://db/shop?user=ann&password=p%40ss+1&ssl=true | jdbc:postgresql://db/shop?ssl=true | p@ss+1
            postgres://ann:p%40ss@db:5433/shop                            | jdbc:postgresql://db:5433/shop     | p@ss
            postgresql://ann:p@s/s%@db/shop?ssl=true                      | jdbc:postgresql://db/shop?ssl=true | p@s/s%
            mariadb://db/shop?password=p%40ss&user=ann                    | jdbc:mariadb://db/shop             | p%40ss
            """)
    void theUserAndThePasswordAreTakenOutOfAUrl(String given, String url, String password) {
        DatabaseSettings settings = DatabaseSettings.of(given, null, null);
        assertThat(List.of(settings.url(), settings.user(), settings.password()))
                .containsExactly(url, "ann", password);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "jdbc:oracle:thin:ann/secret@db:1521/shop",
                "jdbc:sqlserver://db;password=secret",
                "jdbc:postgresql://db/shop?sslpassword=secret"
            })
    void messagesNameADatabaseWithoutItsSecrets(String url) {
        assertThat(DatabaseSettings.of(url, null, null).toString())
                .contains("db")
                .doesNotContain("secret");
    }
}
