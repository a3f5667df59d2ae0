package io.annals.testing;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.annals.core.Internal;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CODE = new ClassFileImporter()
            .withImportOption(location -> !location.contains("test-classes"))
            .importPackages("io.annals");

    @Test
    void dependenciesPointOneWay() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("testing")
                .definedBy("io.annals.testing..")
                .layer("job")
                .definedBy("io.annals", "io.annals.job..")
                .layer("connectors")
                .definedBy("io.annals.connectors..")
                .whereLayer("testing")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("job")
                .mayOnlyBeAccessedByLayers("testing")
                .check(CODE);
    }

    @Test
    void theRulesNeedOnlyTheJdk() {
        classes()
                .that()
                .resideInAPackage("..job.timeline")
                .and()
                .doNotHaveSimpleName("package-info")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage("..job.timeline", "java..", "org.jspecify..")
                .check(CODE);
    }

    @Test
    void verifySharesNoLogicWithTheTimeline() {
        noClasses()
                .that()
                .resideInAPackage("..job.verify")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("..job.timeline", "..job.operator", "..job.replay")
                .check(CODE);
    }

    @Test
    void allButTheEntryPointIsMarkedInternal() {
        assertThat(CODE.stream()
                        .filter(type -> !type.getPackage().isAnnotatedWith(Internal.class))
                        .map(JavaClass::getName))
                .containsExactlyInAnyOrder("io.annals.Annals", "io.annals.package-info");
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.annals.(*).(*)").should().beFreeOfCycles().check(CODE);
    }
}
