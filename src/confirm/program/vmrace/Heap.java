package vmrace;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/** The objects that scripts name. Each is an array as long as its number: a tag would hash it. */
final class Heap {
    static final List<String> NAMES = new ArrayList<>();
    static final List<WeakReference<Heap[]>> OBJECTS = new ArrayList<>();

    static void add(String name) {
        NAMES.add(name);
        OBJECTS.add(new WeakReference<>(null));
    }

    static int number(String name) {
        return NAMES.indexOf(name);
    }

    /** The object of that name, which is allocated if it does not exist. */
    static Object obtain(String name) {
        Heap[] object = OBJECTS.get(number(name)).get();
        if (object == null) {
            object = new Heap[number(name)];
            OBJECTS.set(number(name), new WeakReference<>(object));
        }
        return object;
    }

    static void reportSurvivors(Actor me) {
        for (int i = 0; i < NAMES.size() && me.step.looksAtHeap(); i++) {
            if (!OBJECTS.get(i).refersTo(null)) me.saw("keeps the object " + NAMES.get(i));
        }
    }
}
