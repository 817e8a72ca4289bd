export const FAMILIES = { iphone: "iPhone", ipad: "iPad", android: "Android", desktop: "Desktop" } as const;
export const GB = 2 ** 30;
