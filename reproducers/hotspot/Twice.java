import java.lang.ref.Reference;

/**
 * Follows references while a virtual thread spins two frames above a tagged local. The second time,
 * the thread has yielded first, so that the local's frame is still frozen. See docs/findings.md.
 */
public class Twice {
    static volatile boolean spinning, done;

    static native void tag(Object object);

    static native void followReferences();

    static void outer(boolean yields) {
        Object local = new Object();
        tag(local);
        middle(yields);
        Reference.reachabilityFence(local);
    }

    static void middle(boolean yields) {
        inner(yields);
    }

    static void inner(boolean yields) {
        if (yields) {
            Thread.yield();
        }
        spinning = true;
        while (!done) {}
    }

    public static void main(String[] arguments) throws InterruptedException {
        for (boolean yields : new boolean[] {false, true}) {
            spinning = done = false;
            Thread thread = Thread.ofVirtual().start(() -> outer(yields));
            while (!spinning) {
                Thread.sleep(10);
            }
            System.out.println(yields ? "after a yield:" : "without a yield:");
            followReferences();
            done = true;
            thread.join();
        }
    }
}
