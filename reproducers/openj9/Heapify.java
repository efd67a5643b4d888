import java.lang.instrument.*;

/**
 * Redefines a class over and over while the JIT is at work. It is its own agent, and needs a
 * manifest with Premain-Class and Can-Redefine-Classes. Argument: seconds.
 */
public class Heapify {
    static Instrumentation inst;

    public static void premain(String a, Instrumentation i) {
        inst = i;
    }

    static class Empty {}

    public static void main(String[] a) throws Exception {
        byte[] bytes = Heapify.class.getResourceAsStream("Heapify$Empty.class").readAllBytes();
        long end = System.nanoTime() + Long.parseLong(a[0]) * 1_000_000_000L;
        for (int i = 0; System.nanoTime() < end; i++) {
            for (int j = 0; j < 20; j++) String.format("%d %s", j, i);
            inst.redefineClasses(new ClassDefinition(Empty.class, bytes));
        }
        System.out.println("finished");
    }
}
