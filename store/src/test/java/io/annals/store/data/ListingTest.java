package io.annals.store.data;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ListingTest {
    @ParameterizedTest
    @CsvSource({
        "abfss://c@a.example/t, t/data/a b, abfss://c@a.example/t/data/a b",
        "s3://b/t/, s3://b/t/a, s3://b/t/a",
        "/w/t, /w/t/a, /w/t/a",
        "file:///w/t, file:/w/t/a, file:/w/t/a"
    })
    void locationsAreWholeHoweverAStoreListsThem(String folder, String listed, String expected) {
        SupportsPrefixOperations store = (SupportsPrefixOperations) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {SupportsPrefixOperations.class},
                (self, method, arguments) -> List.of(new FileInfo(listed, 1, 2)));

        assertThat(Listing.below(store, folder)).map(FileInfo::location).containsExactly(expected);
    }
}
