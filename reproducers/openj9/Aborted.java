import java.lang.ref.Reference;
import java.util.concurrent.locks.LockSupport;

/**
 * A young virtual thread parks with an object on its stack. Only a long list leads to the thread,
 * and a scavenge runs out of room on the way. Arguments: shared (a static field refers to the object
 * too) | private, rounds.
 */
public class Aborted {
    record Node(Object next, byte[] payload) {}

    static volatile Object current, head, sink;

    static void fillNursery() {
        for (int i = 0; i < 8000; i++) sink = new byte[2000];
    }

    static Thread parked(boolean shared) throws Exception {
        current = new int[1];
        Thread thread = Thread.ofVirtual().start(() -> {
            Object o = shared ? current : new int[1];
            LockSupport.park();
            Reference.reachabilityFence(o);
        });
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        return thread;
    }

    public static void main(String[] a) throws Exception {
        for (int round = 0; round < Integer.parseInt(a[1]); round++) {
            // The collector plans for what survived before, so survivors must come as a surprise.
            head = null;
            System.gc();
            for (int i = 0; i < 8; i++) fillNursery();
            head = parked(a[0].equals("shared"));
            for (int i = 0; i < 4000; i++) head = new Node(head, new byte[2000]);
            fillNursery();
        }
        System.out.println("finished");
    }
}
