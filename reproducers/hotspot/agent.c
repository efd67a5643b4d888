/* The JVMTI side of Twice.java: prints each report of a tagged object in a local. */
#include <jvmti.h>
#include <stdio.h>

static jvmtiEnv *jvmti;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_tag_objects = 1, .can_support_virtual_threads = 1};
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_21) != JNI_OK) {
        return JNI_ERR;
    }
    return (*jvmti)->AddCapabilities(jvmti, &wanted);
}

static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
                                 jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
                                 jlong *referrer_tag, jint length, void *data) {
    if (kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL && *tag != 0) {
        printf("  STACK_LOCAL at depth %d\n", info->stack_local.depth);
    }
    return JVMTI_VISIT_OBJECTS;
}

JNIEXPORT void JNICALL Java_Twice_tag(JNIEnv *jni, jclass twice, jobject object) {
    (*jvmti)->SetTag(jvmti, object, 1);
}

JNIEXPORT void JNICALL Java_Twice_followReferences(JNIEnv *jni, jclass twice) {
    jvmtiHeapCallbacks callbacks = {.heap_reference_callback = on_reference};
    (*jvmti)->FollowReferences(jvmti, 0, NULL, NULL, &callbacks, NULL);
    fflush(stdout);
}
