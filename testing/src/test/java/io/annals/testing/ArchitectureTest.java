package io.annals.testing;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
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
                .definedBy("io.annals.job..")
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
    void packagesFormNoCycle() {
        slices().matching("io.annals.(*).(*)").should().beFreeOfCycles().check(CODE);
    }
}
