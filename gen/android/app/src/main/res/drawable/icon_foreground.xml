<?xml version="1.0" encoding="utf-8"?>
<!-- The bars of src-tauri/icons/icon.svg, inside the part that every launcher's mask shows. -->
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="108dp"
    android:height="108dp"
    android:viewportWidth="108"
    android:viewportHeight="108">
    <group android:translateX="22" android:translateY="22">
        <path android:fillColor="#eef3f1"
            android:pathData="M15,12h3a2,2 0 0 1 2,2v36a2,2 0 0 1 -2,2h-3a2,2 0 0 1 -2,-2v-36a2,2 0 0 1 2,-2z" />
        <path android:fillColor="#eef3f1"
            android:pathData="M46,12h3a2,2 0 0 1 2,2v36a2,2 0 0 1 -2,2h-3a2,2 0 0 1 -2,-2v-36a2,2 0 0 1 2,-2z" />
        <path android:fillColor="#d3f25b"
            android:pathData="M24,28h16a2,2 0 0 1 2,2v3a2,2 0 0 1 -2,2h-16a2,2 0 0 1 -2,-2v-3a2,2 0 0 1 2,-2z" />
        <path android:fillColor="#3fc1a9" android:fillAlpha="0.6"
            android:pathData="M24,37.5h16a2,2 0 0 1 2,2v2a2,2 0 0 1 -2,2h-16a2,2 0 0 1 -2,-2v-2a2,2 0 0 1 2,-2z" />
        <path android:fillColor="#3fc1a9" android:fillAlpha="0.3"
            android:pathData="M24,46h16a2,2 0 0 1 2,2v2a2,2 0 0 1 -2,2h-16a2,2 0 0 1 -2,-2v-2a2,2 0 0 1 2,-2z" />
    </group>
</vector>
